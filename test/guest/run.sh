#!/usr/bin/env bash
# Checks deploy/ and the cgroup v2 code in a QEMU guest with systemd, Docker, 4 emulated CPUs and no network.
# Run it as root on Debian 12, with mmdebstrap, e2fsprogs and QEMU. Delete .guest/ to have the system built again.
# Usage: npm run test:guest [systemd] [docker] [compose] [shell]
set -euo pipefail
cd "$(dirname "$0")/../.."
cache=$PWD/.guest
parts=${*:-systemd docker compose}

mkdir -p "$cache"
[[ -e $cache/system.img ]] || test/guest/build-system.sh "$cache"

# The second disk becomes the guest's /opt.
opt=$(mktemp -d)
trap 'rm -rf "$opt"' EXIT
chmod 755 "$opt"
npm run -s release "$opt"
mkdir "$opt/bulkhead"
tar -xzf "$opt"/*.tgz -C "$opt/bulkhead" --strip-components=1
rm "$opt"/*.tgz
cp -r test/guest "$opt/checks"
mke2fs -q -F -t ext4 -d "$opt" "$cache/opt.img" 2G

case $(uname -m) in
  aarch64) machine=(qemu-system-aarch64 -machine virt -cpu neoverse-n1) console=ttyAMA0 ;;
  x86_64) machine=(qemu-system-x86_64 -machine q35 -cpu max) console=ttyS0 ;;
esac
# At fixed addresses, QEMU translates a program once rather than at each start.
faster="norandmaps mitigations=off"
start="mount /dev/vdb /opt && exec setsid --ctty --wait /opt/checks/main.sh $parts </dev/console >/dev/console 2>&1"
"${machine[@]}" -accel tcg,thread=multi -smp 4 -m 6G -nic none -display none -serial stdio -no-reboot \
  -kernel "$cache/kernel" -initrd "$cache/initrd" -device virtio-rng-pci \
  -drive "file=$cache/system.img,format=raw,if=virtio,cache=unsafe" \
  -drive "file=$cache/opt.img,format=raw,if=virtio,cache=unsafe" \
  -append "root=/dev/vda rw console=$console quiet panic=-1 cgroup_no_v1=all systemd.show_status=no $faster
    systemd.run=\"/bin/sh -c '$start'\" systemd.run_success_action=poweroff systemd.run_failure_action=poweroff" |
  tee "$cache/console.log"
grep -q '^0 checks failed' "$cache/console.log"
