#!/usr/bin/env bash
# Builds the guest's disk, kernel and initrd in the given folder: Debian with systemd, Docker and this host's Node.
set -euo pipefail
out=$1
root=$out/root

# debian TARGET PACKAGES [OPTION...]
debian() {
  mmdebstrap --quiet --variant=apt --include="$2" "${@:3}" \
    --dpkgopt='path-exclude=/usr/share/doc/*' --dpkgopt='path-exclude=/usr/share/locale/*' \
    bookworm "$1" http://deb.debian.org/debian
}
with_node="--customize-hook=install $(command -v node) \"\$1/usr/local/bin/node\""

rm -rf "$root"
debian "$root" "systemd systemd-sysv dbus udev kmod initramfs-tools linux-image-cloud-$(dpkg --print-architecture)
  docker.io docker-compose apparmor curl mariadb-client openssl" "$with_node"
echo guest >"$root/etc/hostname"
echo '127.0.0.1 localhost guest' >"$root/etc/hosts"

# The guest can pull no image, so these stand in for Docker Hub's. What a Dockerfile would install is there already.
debian "$root/srv/node.tar" libstdc++6 "$with_node"
debian "$root/srv/servers.tar" 'ceph-mon ceph-osd radosgw curl postgresql' \
  --customize-hook=': >"$1/etc/apt/sources.list"'

cp "$root"/boot/vmlinuz-* "$out/kernel"
cp "$root"/boot/initrd.img-* "$out/initrd"
mke2fs -q -F -t ext4 -d "$root" "$out/system.partial" 20G
rm -rf "$root"
mv "$out/system.partial" "$out/system.img"
