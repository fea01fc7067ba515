-- Counts the waits of each status.
-- Result: a count under each status's name
local record = require('record')
local store = require('store')

local function run()
  local counts = {}
  for _, status in ipairs(record.STATUSES) do
    counts[status] = store.query('ZCARD', status)
  end
  return counts
end

return { run = run }
