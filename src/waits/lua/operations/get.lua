-- Reads one wait.
-- Arguments: id
-- Result: its row, if there is one
local decide = require('decide')
local rows = require('rows')

local function run(args)
  local wait = decide.load(args.id)
  if wait then rows.add(wait) end
  return {}
end

return { run = run }
