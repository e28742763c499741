#!/bin/sh
# Installs the user, the units and the example settings, as root. Settings that are already there are kept.
set -eu
cd "$(dirname "$0")"

install -D -m 644 sysusers.conf /etc/sysusers.d/bulkhead.conf
systemd-sysusers bulkhead.conf
install -m 644 bulkhead-fe.service bulkhead-be.service /etc/systemd/system
systemctl daemon-reload

install -d -m 750 -g bulkhead /etc/bulkhead
[ -e /etc/bulkhead/fe.json ] || install -m 640 -g bulkhead fe.json /etc/bulkhead
[ -e /etc/bulkhead/be.json ] || install -m 640 -g bulkhead be.json /etc/bulkhead
[ -e /etc/bulkhead/bulkhead.env ] || install -m 600 bulkhead.env /etc/bulkhead
echo 'Fill in /etc/bulkhead/bulkhead.env, then: systemctl enable --now bulkhead-fe bulkhead-be'
