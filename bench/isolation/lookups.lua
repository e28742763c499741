-- Looks accounts up on schedule, checks each answer, and prints when each was sent and answered, in ms.
local ffi = require("ffi")
ffi.cdef([[
typedef struct { long seconds; long nanos; } instant;
int clock_gettime(int clock, instant *now);
int clock_nanosleep(int clock, int flags, const instant *until, instant *left);
]])
local MONOTONIC, ABSOLUTE = 1, 1

sysbench.cmdline.options = {
  group = {"The workload group", ""},
  rows = {"Of the table", 1},
  count = {"Of lookups", 1},
  pause = {"From one to the next, in ms", 0},
}

local instant = ffi.new("instant")

local function now()
  ffi.C.clock_gettime(MONOTONIC, instant)
  return tonumber(instant.seconds) * 1e3 + tonumber(instant.nanos) / 1e6
end

local function sleep_until(ms)
  instant.seconds, instant.nanos = math.floor(ms / 1e3), ms % 1e3 * 1e6
  ffi.C.clock_nanosleep(MONOTONIC, ABSOLUTE, instant, nil)
end

function event()
  local connection = sysbench.sql.driver():connect()
  connection:query("SET resource_group = '" .. sysbench.opt.group .. "'")
  local lines, first = {}, now()
  for index = 1, sysbench.opt.count do
    local id = sysbench.rand.uniform(0, sysbench.opt.rows - 1)
    local start = first + index * sysbench.opt.pause
    -- One that an earlier one has held up is timed from when it was due.
    if now() < start then
      sleep_until(start)
      start = now()
    end
    local amount = connection:query_row("SELECT amount FROM accounts WHERE id = " .. id)
    lines[index] = string.format("lookup %.3f %.3f", start, now())
    assert(tonumber(amount) == id * 48271 % 9973, "The lookup of " .. id .. " gave " .. tostring(amount))
  end
  print(table.concat(lines, "\n"))
end
