-- Stops workers from claiming, or lets them again.
-- Arguments: paused
-- Result: changed
local queue = require('queue')
local store = require('store')
local wakeup = require('wakeup')

local function run(args)
  if (queue.state.paused == true) == args.paused then return { changed = false } end
  queue.state.paused = args.paused or nil
  store.put('queue', queue.state)
  if not args.paused then wakeup.due(queue.now) end
  return { changed = true }
end

return { run = run, writes = true }
