# The image, and a BE under each of Docker's limits.
source docker-support.sh
export MYSQL_PWD=guest-password COMPUTE_GROUP=pinned

clean_up() {
  docker rm --force --volumes fe pinned quota
  docker volume rm shared
  docker network rm cluster
} &>/dev/null
clean_up
trap clean_up EXIT
docker network create cluster >/dev/null

# run NAME DOCKER_OPTION... bulkhead ARGUMENT...
run() {
  docker run --detach --name "$1" --init --stop-timeout 40 --read-only --cap-drop ALL --network cluster \
    --volume shared:/var/lib/bulkhead --env BULKHEAD_DATA_DIR="/var/lib/bulkhead/$1" \
    --env BULKHEAD_CLUSTER_TOKEN=guest-token "${@:2}" --advertise-host "$1" --allow-plaintext >/dev/null
}
run fe -p 127.0.0.1:9030:9030 --env BULKHEAD_ROOT_PASSWORD=$MYSQL_PWD \
  bulkhead fe --storage file:///var/lib/bulkhead/storage
run pinned -p 127.0.0.1:8040:8040 --cpuset-cpus 2-3 --memory 640m bulkhead be --fe fe:9020 --compute-group pinned
run quota --cpus 2 bulkhead be --fe fe:9020 --compute-group quota

echo '== --cpuset-cpus'
within 900 'the cpuset is found' 'true\|2\|scheduler\+affinity' backend pinned Alive CpuCores CpuMechanism
check 'the BE is not root' 10001 stat --format %u "/proc/$(pid_of pinned)"
eventually 'a load works' "$LOADED" load_range numbers 0 9999
sql "CREATE RESOURCE GROUP service FOR pinned WITH ('exclusive_cpu_cores' = '1')"
keep_busy pinned service
eventually 'an exclusive core is bound to the top of it' 3 group_cpus pinned service
rest

echo '== --cpus alone'
eventually 'the quota is found' 'true\|2\|scheduler\+quota' backend quota Alive CpuCores CpuMechanism
sql "CREATE RESOURCE GROUP service FOR quota WITH ('exclusive_cpu_cores' = '1')"
eventually 'an exclusive core comes with its caveat' '.*a CPU quota but no cpuset.*' backend quota CpuCaveat
eventually 'its queries run' 49995000 sql "USE @quota; SET workload_group = 'service'; $SUM"
keep_busy quota service
eventually 'and are not bound' 0-3 group_cpus quota service
rest

echo '== --memory'
check 'the limit is 80% of it' '640\.0* MB\|512\.0* MB' backend pinned Memory MemoryLimit
eventually 'a query that needs more is refused' '.*ERROR 1041.*--mem-limit.*' \
  sql "USE @pinned; SELECT LENGTH(GROUP_CONCAT(CONCAT(REPEAT('x', 1000), a.n, b.n))) FROM shop.numbers a, shop.numbers b"
check 'the kernel killed nothing' 'false running' state_of '{{.State.OOMKilled}} {{.State.Status}}' pinned
eventually 'the BE still answers' 49995000 sql "USE @pinned; $SUM"

echo '== Stopping'
check_drain 'a stopped container' docker stop pinned
check 'it exits cleanly' 0 state_of '{{.State.ExitCode}}' pinned
