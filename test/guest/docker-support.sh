# Starts Docker and builds the image `bulkhead` from the release package, on a stand-in for its base.
source support.sh
systemctl start docker
export DOCKER_BUILDKIT=1 BUILDKIT_PROGRESS=plain

# The stand-ins stay on the guest's disk for the next run.
have_image() { docker image inspect "$1" &>/dev/null; }
have_image node:24-bookworm || docker import /srv/node.tar node:24-bookworm
docker tag node:24-bookworm node:24-bookworm-slim
docker build --quiet --tag bulkhead --file /opt/bulkhead/deploy/docker/Dockerfile /opt/bulkhead || exit

state_of() { docker inspect --format "$1" "${@:2}" | xargs; }
# The child of the container's init.
pid_of() { state_of '{{.State.Pid}}' "$1" | xargs -I{} cat /proc/{}/task/{}/children | xargs; }
group_cpus() { cpus_of "$(pid_of "$1")" "$2"; }
