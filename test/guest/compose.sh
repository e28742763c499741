# deploy/docker/compose.yaml, from nothing, as docs/deployment.md says.
source docker-support.sh
have_image debian:bookworm-slim || docker import /srv/servers.tar debian:bookworm-slim
docker build --quiet --tag postgres:15-bookworm postgres || exit
export COMPOSE_FILE=compose.yaml:$PWD/emulated.yaml COMPOSE_HTTP_TIMEOUT=600 COMPUTE_GROUP=etl

cd /opt/bulkhead/deploy/docker
./write-env.sh
MYSQL_PWD=$(sed -n 's/^ROOT_PASSWORD=//p' .env)
export MYSQL_PWD
clean_up() { docker-compose down --volumes --timeout 0 &>/dev/null; }
clean_up
trap clean_up EXIT

echo '== Compose'
docker-compose build --quiet s3 || exit
# Building the same image again for each takes minutes here.
for service in fe etl bi; do docker tag bulkhead "bulkhead_$service"; done
timeout 30m docker-compose up --detach --no-build || { docker-compose logs --tail 30; exit 1; }
within 900 'every container is healthy' 'healthy( healthy){4}' \
  state_of '{{.State.Health.Status}}' bulkhead_{fe,etl,bi,postgres,s3}_1
for group in etl bi; do check "$group has two CPUs of its own" '2\|' backend $group CpuCores CpuCaveat; done
eventually 'one group loads into S3' "$LOADED" load_range numbers 0 9999

docker-compose rm --stop --force s3 postgres
docker-compose up --detach --no-build --no-deps s3 postgres
within 900 'the other reads it, from new S3 and PostgreSQL containers' 49995000 sql "USE @bi; $SUM"
