# What the guest's checks share. A failed check is recorded, and the rest still run.

# within SECONDS WHAT PATTERN COMMAND...: repeats the command until all it prints matches the regular expression.
within() {
  local deadline=$((SECONDS + $1)) output
  until output=$("${@:4}" 2>&1); [[ $output =~ ^($3)$ ]]; do
    if ((SECONDS >= deadline)); then
      printf 'FAILED  %s\n  expected: %s\n  got: %s\n' "$2" "$3" "$output"
      echo "$2" >>/run/failures
      return
    fi
    sleep 2
  done
  echo "ok      $2 (at $SECONDS s)"
}
check() { within 0 "$@"; }
# Emulation is slow.
eventually() { within 240 "$@"; }

# As root, whose password is in MYSQL_PWD.
sql() {
  mariadb --host 127.0.0.1 --port 9030 --user root --batch --skip-column-names --execute "$1"
}

# backend GROUP COLUMN...: those columns of SHOW BACKENDS, for the compute group's BE.
backend() {
  mariadb --host 127.0.0.1 --port 9030 --user root --batch --execute 'SHOW BACKENDS' |
    awk -F '\t' -v group="$1" -v names="${*:2}" '
      NR == 1 { for (i = 1; i <= NF; i++) column[$i] = i; count = split(names, wanted, " ") }
      $column["ComputeGroup"] == group {
        for (i = 1; i <= count; i++) printf "%s%s", (i > 1 ? "|" : ""), $column[wanted[i]]
      }'
}

# load TABLE: standard input, through the BE on port 8040, which is in COMPUTE_GROUP.
load() {
  curl --silent --show-error --user "root:$MYSQL_PWD" --header "compute_group: $COMPUTE_GROUP" --upload-file - \
    "http://127.0.0.1:8040/api/shop/$1/_stream_load"
}
LOADED='.*"Status": ?"Success".*'

# load_range TABLE FIRST LAST: makes the table anew, with those numbers.
load_range() {
  sql "CREATE DATABASE IF NOT EXISTS shop; DROP TABLE IF EXISTS shop.$1; CREATE TABLE shop.$1 (n INT)"
  seq "$2" "$3" | load "$1"
}

SUM='SELECT SUM(n) FROM shop.numbers'
# Keeps threads busy until it is killed.
ENDLESS='SELECT SUM(a.n * b.n % (c.n + 1)) FROM shop.numbers a, shop.numbers b, shop.numbers c'

# keep_busy COMPUTE_GROUP WORKLOAD_GROUP: until `rest`. A slow host can make the FE give a BE up, so it tries again.
keep_busy() {
  touch /run/busy
  while [[ -e /run/busy ]]; do sql "USE @$1; SET workload_group = '$2'; $ENDLESS" &>/dev/null || sleep 2; done &
}

rest() {
  rm /run/busy
  for id in $(sql 'SHOW PROCESSLIST' | awk -F '\t' '/a\.n \* b\.n/ { print $2 }'); do sql "KILL $id"; done
  wait
}

# threads_of PID WORKLOAD_GROUP FILE PATTERN: the different matches in that file of /proc, over the group's threads.
threads_of() {
  grep -lx "wg:$2" /proc/"$1"/task/*/comm 2>/dev/null | sed "s/comm$/$3/" | xargs -r grep -shoP "$4" | sort -u | xargs
}

# cpus_of PID WORKLOAD_GROUP
cpus_of() {
  threads_of "$1" "$2" status 'Cpus_allowed_list:\s*\K.*'
}

# check_drain WHAT COMMAND...: the command, which stops a process, must wait for a load that is half sent.
check_drain() {
  local gate=/run/gate-$RANDOM
  # Code that runs for the first time is emulated so slowly that it would use up the drain.
  eventually 'loads work' "$LOADED" load_range drained 0 0
  mkfifo "$gate"
  { seq 1 50; cat "$gate"; } | load drained >"$gate.reply" 2>&1 &
  eventually 'a load is under way' '.*STREAM LOAD.*' sql 'SHOW PROCESSLIST'
  "${@:2}" &
  local stopper=$!
  within 20 "$1 stops being ready" '.*(draining|stopping).*' curl --silent http://127.0.0.1:80{3,4}0/readyz
  check "$1 waits for the load" '' kill -0 "$stopper"
  seq 51 100 >"$gate"
  wait
  check "$1 lets the load commit" "$LOADED"'NumberLoadedRows": ?100.*' cat "$gate.reply"
}
