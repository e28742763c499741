#!/usr/bin/env bash
# Runs a one-node Ceph with its S3 gateway on loopback, holding objects in memory, until it is told to stop.
# Prints "ready" once it takes requests. Needs Debian's radosgw, ceph-mon and ceph-osd.
# Usage: s3-server.sh EMPTY_FOLDER S3_PORT MONITOR_PORT USER:SECRET...   (a user's name is also its access key)
set -euo pipefail
folder=$(realpath "$1") s3_port=$2 monitor_port=$3
shift 3

export CEPH_CONF="$folder/ceph.conf"
mkdir "$folder/mon" "$folder/osd" "$folder/rgw"
cat >"$CEPH_CONF" <<SETTINGS
[global]
fsid = $(cat /proc/sys/kernel/random/uuid)
mon_host = v2:127.0.0.1:$monitor_port
public_addr = 127.0.0.1
cluster_addr = 127.0.0.1

# Nothing is written outside the folder.
run_dir = $folder
crash_dir = $folder
admin_socket =
log_file = $folder/\$name.log
mon_cluster_log_file = $folder/cluster.log
mon_data = $folder/mon
osd_data = $folder/osd
rgw_data = $folder/rgw

# The daemons trust each other. S3 requests are still checked.
auth_cluster_required = none
auth_service_required = none
auth_client_required = none
ms_mon_client_mode = crc

# One copy of everything, in memory, with as little agreement to reach as possible.
osd_objectstore = memstore
memstore_device_bytes = $((4 << 30))
mon_allow_pool_size_one = true
osd_pool_default_size = 1
osd_pool_default_pg_num = 4
osd_pool_default_pgp_num = 4
osd_crush_chooseleaf_type = 0
paxos_propose_interval = 0.02
mon_data_avail_crit = 0

rgw_frontends = beast endpoint=127.0.0.1:$s3_port tcp_nodelay=1
rgw_thread_pool_size = 32

[mon]
public_addrv = v2:127.0.0.1:$monitor_port
SETTINGS

# Their state is thrown away, so they are not given time to save it.
trap 'jobs -p | xargs -r kill -KILL; wait 2>/dev/null' EXIT
trap 'exit 0' INT TERM

ceph-mon --id a --mkfs
ceph-mon --id a --foreground &
timeout 60 ceph osd create >/dev/null
ceph-osd --id 0 --mkfs
ceph-osd --id 0 --foreground &
radosgw --name client.rgw -f &
for user in "$@"; do
  name=${user%%:*}
  timeout 60 radosgw-admin user create --uid "$name" --display-name "$name" --access-key "$name" \
    --secret-key "${user#*:}" >/dev/null
done
until (: <>"/dev/tcp/127.0.0.1/$s3_port") 2>/dev/null; do
  ((SECONDS < 120)) || { echo "The gateway did not start; see $folder/client.rgw.log" >&2; exit 1; }
  sleep 0.1
done
echo ready
wait -n
