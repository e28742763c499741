#!/usr/bin/env bash
# Runs a Trino coordinator, two workers and a catalog for their results on loopback, until it is interrupted.
# docs/large-joins.md gives the variables.
set -euo pipefail
: "${TRINO_HOME:?}" "${BULKHEAD_USER:?}" "${BULKHEAD_PASSWORD?}" "${AWS_ENDPOINT_URL:?}" "${AWS_REGION:?}"
: "${AWS_ACCESS_KEY_ID:?}" "${AWS_SECRET_ACCESS_KEY:?}"
EXAMPLE=$(dirname "$(realpath "$0")")
TRINO_HOME=$(realpath "$TRINO_HOME")
export EXAMPLE BULKHEAD_URL=${BULKHEAD_URL:-http://127.0.0.1:8030} TRINO_PORT=${TRINO_PORT:-8080}
export LAKE_PORT=$((TRINO_PORT + 3))

folder=$(mktemp -d)
trap 'jobs -p | xargs -r kill -KILL; wait 2>/dev/null; rm -rf "$folder"' EXIT
trap 'exit 0' INT TERM
cd "$folder"
mkdir plugin
ln -s "$TRINO_HOME/plugin/iceberg" plugin/

java -cp "$TRINO_HOME/plugin/iceberg/*:$TRINO_HOME/lib/*" "$EXAMPLE/RestCatalog.java" "$LAKE_PORT" >catalog.log 2>&1 &
for node in 0 1 2; do
  IS_COORDINATOR=$( ((node == 0)) && echo true || echo false) NODE_PORT=$((TRINO_PORT + node)) \
    java "-Xmx${TRINO_MEMORY:-2G}" -Djdk.attach.allowAttachSelf=true -Duser.timezone=UTC "-Dconfig=$EXAMPLE/node.properties" \
    -cp "$TRINO_HOME/lib/*" io.trino.server.TrinoServer >"node-$node.log" 2>&1 &
done

fail() {
  tail -n 30 ./*.log >&2
  exit 1
}
until (($(grep -ls 'SERVER STARTED' node-*.log | wc -l) == 3)); do
  (($(jobs -pr | wc -l) == 4)) || fail
  sleep 1
done
echo "Trino is ready at http://127.0.0.1:$TRINO_PORT, with its logs in $folder"
wait -n || fail
