#!/usr/bin/env bash
# Serves $S3_BUCKET to $S3_ACCESS_KEY and $S3_SECRET_KEY, and ends if any of Ceph's daemons does.
# Each step of the set-up can be repeated, so a first start that was cut short is finished by the next.
set -euo pipefail
trap 'jobs -p | xargs -r kill; wait' EXIT
trap 'exit 0' INT TERM

monitor=$(ceph-conf --name mon.a mon_data) objects=$(ceph-conf --name osd.0 osd_data)
mkdir -p "$monitor" "$objects"
[[ -e $monitor/store.db ]] || ceph-mon --id a --mkfs
ceph-mon --id a --foreground &
uuid=$(ceph-conf fsid)
ceph osd new "$uuid" 0 >/dev/null
[[ -e $objects/ready ]] || ceph-osd --id 0 --mkfs --osd-uuid "$uuid"
ceph-osd --id 0 --foreground &

radosgw-admin user info --uid owner &>/dev/null ||
  radosgw-admin user create --uid owner --display-name owner --access-key "$S3_ACCESS_KEY" \
    --secret-key "$S3_SECRET_KEY" >/dev/null
radosgw --name client.rgw -f &
curl --fail --silent --show-error --retry 600 --retry-delay 1 --retry-connrefused --request PUT \
  --aws-sigv4 aws:amz:us-east-1:s3 --user "$S3_ACCESS_KEY:$S3_SECRET_KEY" \
  --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' "http://127.0.0.1:7480/$S3_BUCKET"
wait -n
