#!/usr/bin/env bash
# Runs in the guest: each of the named parts, then the count that run.sh looks for.
cd "$(dirname "$0")"
export HOME=/root SYSTEMD_PAGER=
systemctl start dbus
: >/run/failures
for part in "$@"; do
  if [[ $part == shell ]]; then bash -i; else bash "$part.sh" || echo "$part.sh ended early" >>/run/failures; fi
done
cat /run/failures
echo "$(wc -l </run/failures) checks failed"
