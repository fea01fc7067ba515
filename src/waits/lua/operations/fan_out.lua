-- Does the next batch of a signal's fan-out.
-- Arguments: round
-- Result: unfinished, which names the round again, if waits remain
local fan_out = require('fan_out')

local function run(args)
  return { unfinished = fan_out.resume(args.round) and args.round or nil }
end

return { run = run, writes = true }
