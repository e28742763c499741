# deploy/docker, built from the release package on stand-in base images, and the BE under Docker's limits.
source support.sh
checks=$PWD
cd /opt/bulkhead/deploy/docker
systemctl start docker
export COMPOSE_FILE=compose.yaml:$checks/emulated.yaml COMPOSE_HTTP_TIMEOUT=600

pid_of() { docker inspect --format '{{.State.Pid}}' "$1" | xargs -I{} cat /proc/{}/task/{}/children | xargs; }
group_cpus() { cpus_of "$(pid_of "$1")" "$2"; }
state_of() { docker inspect --format "$1" "${@:2}" | xargs; }
clean_up() {
  docker rm --force --volumes limited &>/dev/null
  docker-compose down --volumes --timeout 0 &>/dev/null
}

echo '== Building'
# These stay on the guest's disk for the next run.
if ! docker image inspect postgres:15-bookworm &>/dev/null; then
  docker import /srv/node.tar node:24-bookworm
  docker tag node:24-bookworm node:24-bookworm-slim
  docker import /srv/servers.tar debian:bookworm-slim
  docker build --quiet --tag postgres:15-bookworm "$checks/postgres"
fi
./write-env.sh
MYSQL_PWD=$(sed -n 's/^ROOT_PASSWORD=//p' .env)
export MYSQL_PWD
check 'the compose file is valid' '' docker-compose config --quiet
clean_up
trap clean_up EXIT
docker-compose build --quiet fe s3 || exit
# The same image three times over takes minutes here.
for service in etl bi; do docker tag bulkhead_fe "bulkhead_$service"; done
docker image prune --force >/dev/null

echo '== Compose'
export BI_MEMORY=640m
docker-compose up --detach --no-build || exit
within 900 'every container is healthy' 'healthy( healthy){4}' \
  state_of '{{.State.Health.Status}}' bulkhead_{fe,etl,bi,postgres,s3}_1
check 'the BE is not root' 10001 stat --format %u "/proc/$(pid_of bulkhead_bi_1)"
check 'the image has no secrets' '.*No such file.*' docker exec bulkhead_fe_1 ls /opt/bulkhead/deploy/docker/.env
export COMPUTE_GROUP=etl
eventually 'one group loads into S3' "$LOADED" load_range numbers 0 9999
eventually 'the other reads it' 49995000 sql "USE @bi; $SUM"

echo '== --cpuset-cpus'
check 'each BE has its own two CPUs' '2\|scheduler\+affinity\|' backend bi CpuCores CpuMechanism CpuCaveat
for group in etl bi; do
  sql "CREATE RESOURCE GROUP service FOR $group WITH ('exclusive_cpu_cores' = '1')"
  keep_busy $group service
done
eventually 'an exclusive core is the top of 0-1' 1 group_cpus bulkhead_etl_1 service
eventually 'and of 2-3' 3 group_cpus bulkhead_bi_1 service
docker update --cpuset-cpus 1-3 bulkhead_etl_1 >/dev/null
eventually 'a changed cpuset is followed' 3 group_cpus bulkhead_etl_1 service
eventually 'an overlap is reported' '.*bi:9050 may run on the same CPUs.*' backend etl CpuCaveat
rest
docker update --cpuset-cpus 0-1 bulkhead_etl_1 >/dev/null

echo '== --memory'
check 'the limit is 80% of it' '640\.0* MB\|512\.0* MB' backend bi Memory MemoryLimit
eventually 'a query that needs more is refused' '.*ERROR 1041.*--mem-limit.*' \
  sql "USE @bi; SELECT LENGTH(GROUP_CONCAT(CONCAT(REPEAT('x', 1000), a.n, b.n))) FROM shop.numbers a, shop.numbers b"
check 'the kernel killed nothing' 'false 0' state_of '{{.State.OOMKilled}} {{.RestartCount}}' bulkhead_bi_1
eventually 'the BE still answers' 49995000 sql "USE @bi; $SUM"

echo '== --cpus alone'
eval "$(grep -E '^(CLUSTER_TOKEN|S3_SECRET)=' .env)"
docker run --detach --name limited --init --cpus 1.5 --network bulkhead_default \
  --env BULKHEAD_CLUSTER_TOKEN="$CLUSTER_TOKEN" --env AWS_ENDPOINT_URL=http://s3:7480 \
  --env AWS_ACCESS_KEY_ID=bulkhead --env AWS_SECRET_ACCESS_KEY="$S3_SECRET" \
  bulkhead_fe be --fe fe:9020 --advertise-host limited --compute-group limited --allow-plaintext >/dev/null
within 900 'the quota is found' 'true\|2\|scheduler\+quota' backend limited Alive CpuCores CpuMechanism
eventually 'queries run' 49995000 sql "USE @limited; $SUM"
sql "CREATE RESOURCE GROUP service FOR limited WITH ('exclusive_cpu_cores' = '1')"
eventually 'an exclusive core comes with its caveat' '.*a CPU quota but no cpuset.*' backend limited CpuCaveat
keep_busy limited service
eventually 'and is not bound' 0-3 group_cpus limited service
rest
docker rm --force --volumes limited >/dev/null

echo '== Stopping'
check_drain 'a stopped container' docker-compose stop etl
check 'it exits cleanly' 0 state_of '{{.State.ExitCode}}' bulkhead_etl_1
docker-compose rm --stop --force etl s3 postgres
# Without its cache, the BE must read from S3.
docker volume rm bulkhead_etl >/dev/null
docker-compose up --detach --no-build || exit
within 900 'the data outlasts the containers' 5050 sql 'USE @etl; SELECT SUM(n) FROM shop.drained'
