# The units of deploy/systemd, set up as docs/deployment.md says, and the BE's use of a delegated cgroup v2.
source support.sh
export MYSQL_PWD=guest-password COMPUTE_GROUP=default_compute_group
UNIT=/sys/fs/cgroup/system.slice/bulkhead-be.service
rm -rf /etc/bulkhead /var/{lib,cache}/bulkhead /etc/systemd/system/bulkhead-*
trap 'systemctl stop bulkhead-fe bulkhead-be' EXIT

property() { systemctl show --value --property "$2" "bulkhead-$1"; }
be_pid() { property be MainPID; }
group_file() { cat "$UNIT/bulkhead-$(be_pid)/wg-$1/$2"; }
group_threads() { threads_of "$(be_pid)" "$@"; }
group_cpus() { cpus_of "$(be_pid)" "$1"; }
be() { backend default_compute_group "$@"; }

# Prints how many times the CPU time of `light` that `heavy` gets, rounded, as the kernel counts them.
cpu_ratio() {
  used() { group_file "$1" cpu.stat | awk '/^usage_usec/ { print $2 }'; }
  local light heavy
  light=$(used light) heavy=$(used heavy)
  sleep 15
  light=$(($(used light) - light)) heavy=$(($(used heavy) - heavy))
  echo $(((heavy + light / 2) / (light + 1)))
}

echo '== Starting'
ln -sf /opt/bulkhead/dist/cli/main.js /usr/local/bin/bulkhead
/opt/bulkhead/deploy/systemd/install.sh
check 'the units are valid' '' systemd-analyze verify --man=no /etc/systemd/system/bulkhead-{fe,be}.service
check 'a unit without its secrets fails to start' '.*failed.*' systemctl start bulkhead-be
systemctl stop bulkhead-be
eventually 'and says which' '.*BULKHEAD_CLUSTER_TOKEN is required.*' journalctl -b -u bulkhead-be

sed -i "s/^BULKHEAD_CLUSTER_TOKEN=/&$(openssl rand -hex 32)/; s/^BULKHEAD_ROOT_PASSWORD=/&$MYSQL_PWD/" \
  /etc/bulkhead/bulkhead.env
mkdir /etc/systemd/system/bulkhead-.service.d
printf '[Service]\nTimeoutStartSec=10min\n' >/etc/systemd/system/bulkhead-.service.d/emulated.conf
systemctl daemon-reload
check 'the units start' '' systemctl start bulkhead-fe bulkhead-be
check 'the FE listens by the time it has notified' 1 sql 'SELECT 1'
check 'so does the BE' ok curl --silent http://127.0.0.1:8040/healthz
check 'neither is root' 'bulkhead[[:space:]]bulkhead' stat --format %U "/proc/$(be_pid)" "/proc/$(property fe MainPID)"
eventually 'the BE takes its delegated cgroup' 'true\|4\|scheduler\+affinity\+cgroup-v2' be Alive CpuCores CpuMechanism
eventually 'a load works in the sandbox' "$LOADED" load_range numbers 0 9999
eventually 'so does a query' 49995000 sql "$SUM"

echo '== Exclusive cores'
sql "CREATE RESOURCE GROUP service WITH ('exclusive_cpu_cores' = '1')"
keep_busy default_compute_group service
eventually 'the owner is bound to the top CPU' 3 group_cpus service
# Before Linux 6.2, any change of a cpuset resets the affinity of all its threads.
systemctl set-property --runtime bulkhead-be AllowedCPUs=1-3
eventually 'AllowedCPUs is followed' 3 be CpuCores
within 10 'the owner is bound again to the CPU that it keeps' 3 group_cpus service
systemctl set-property --runtime bulkhead-be AllowedCPUs=0-2
eventually 'and moved from one that it loses' 2 group_cpus service
systemctl set-property --runtime bulkhead-be CPUQuota=200%
eventually 'CPUQuota is followed' '2\|scheduler\+affinity\+quota\+cgroup-v2' be CpuCores CpuMechanism
check 'and leaves it bound' 2 group_cpus service
rest
sql 'DROP RESOURCE GROUP service'
systemctl set-property --runtime bulkhead-be CPUQuota= AllowedCPUs=0-3 MemoryMax=2G
eventually 'and so is its removal' 4 be CpuCores

echo '== Child cgroups'
sql "CREATE RESOURCE GROUP light WITH ('cpu_weight' = '10'); CREATE RESOURCE GROUP heavy WITH ('cpu_weight' = '30');
  CREATE WORKLOAD GROUP capped PROPERTIES ('max_cpu_percent' = '25%')"
eventually 'weight 10' 100 group_file light cpu.weight
check 'weight 30' 300 group_file heavy cpu.weight
check 'a cap of 25% of 4 cores' '100000 100000' group_file capped cpu.max
systemctl set-property --runtime bulkhead-be AllowedCPUs=1
eventually 'the groups are left one CPU' 1 be CpuCores
for group in light heavy; do keep_busy default_compute_group $group; done
eventually "a group's threads are in its cgroup" '/wg-light' group_threads light cgroup '/wg-.*'
eventually "and another's in its own" '/wg-heavy' group_threads heavy cgroup '/wg-.*'
check 'the sandbox lets them lower their priority' 10 group_threads heavy stat '^(\S+ ){18}\K\S+'
eventually 'they share the CPU 3 to 1' 3 cpu_ratio
rest
systemctl set-property --runtime bulkhead-be AllowedCPUs=0-3
sql "ALTER RESOURCE GROUP heavy WITH ('cpu_weight' = '70'); DROP RESOURCE GROUP light"
systemctl daemon-reload
check 'ALTER reaches the cgroup, and outlasts a reload of systemd' 700 group_file heavy cpu.weight
eventually "a dropped group's cgroup goes" '.*No such file.*' group_file light cpu.weight

echo '== Crashing'
kill -KILL "$(be_pid)"
eventually 'a killed BE is restarted' '1[[:space:]]active' systemctl show --value -p NRestarts -p ActiveState bulkhead-be
eventually 'with its cgroups' 700 group_file heavy cpu.weight
check 'and without the old ones' "$UNIT/bulkhead-$(be_pid)" find "$UNIT" -mindepth 1 -maxdepth 1 -type d
eventually 'it follows MemoryMax' 'true\|2\.0* GB\|1\.60* GB' be Alive Memory MemoryLimit

echo '== Draining'
check_drain 'the BE' systemctl stop bulkhead-be
check 'it exits cleanly' 'success[[:space:]]0' systemctl show --value -p Result -p ExecMainStatus bulkhead-be
check 'its cgroup is gone' '.*No such file.*' ls "$UNIT"
systemctl start bulkhead-be
eventually 'it comes back' serving be State
check_drain 'the FE' systemctl stop bulkhead-fe
check 'it exits cleanly' 'success[[:space:]]0' systemctl show --value -p Result -p ExecMainStatus bulkhead-fe
check 'neither logged an error' '' grep -E '"level":"error"|cannot (divide|set|follow)' <(journalctl -b -u 'bulkhead-*')
