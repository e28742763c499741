-- Sends one single-row INSERT after another, as text, into the table of events.ts.
sysbench.cmdline.options = {
  table = {"The table", "events"},
  keys = {"The greatest id", 1},
  commit = {"Sends BEGIN and COMMIT around each", false},
}

local REGIONS = {"north", "south", "east", "west", "central"}
local connection

function thread_init()
  connection = sysbench.sql.driver():connect()
end

function event()
  local draw = sysbench.rand.uniform
  if sysbench.opt.commit then connection:query("BEGIN") end
  connection:query(string.format(
    "INSERT INTO %s VALUES (%d, '2024-01-01 %02d:%02d:%02d', %d, '%s', %d.%02d, '/products/item-%d')",
    sysbench.opt.table, draw(1, sysbench.opt.keys), draw(0, 23), draw(0, 59), draw(0, 59), draw(1, 1000000),
    REGIONS[draw(1, #REGIONS)], draw(0, 999), draw(0, 99), draw(1, 50000)))
  if sysbench.opt.commit then connection:query("COMMIT") end
end
