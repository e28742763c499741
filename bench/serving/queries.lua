-- Sends one statement again and again. Each ? is a number from 1 to --keys, drawn anew.
sysbench.cmdline.options = {
  sql = {"The statement", ""},
  keys = {"The greatest number", 1},
}

local connection, statement
local parameters = {}

local function draw()
  return sysbench.rand.uniform(1, sysbench.opt.keys)
end

function thread_init()
  connection = sysbench.sql.driver():connect()
  -- With --db-ps-mode=disable, sysbench writes the numbers into the text.
  statement = connection:prepare(sysbench.opt.sql)
  for _ in sysbench.opt.sql:gmatch("%?") do
    table.insert(parameters, statement:bind_create(sysbench.sql.type.INT))
  end
  statement:bind_param(unpack(parameters))
end

function event()
  for _, parameter in ipairs(parameters) do
    parameter:set(draw())
  end
  statement:execute()
end
