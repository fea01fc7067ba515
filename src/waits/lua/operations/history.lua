-- Reads a wait's history.
-- Arguments: id
-- Result: found, and a text for each entry
local decide = require('decide')
local history = require('history')
local reply = require('reply')

local function run(args)
  local wait = decide.load(args.id)
  for _, entry in ipairs(wait and history.read(wait) or {}) do
    reply.add(entry)
  end
  return { found = wait ~= nil }
end

return { run = run }
