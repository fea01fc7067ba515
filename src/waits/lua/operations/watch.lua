-- For `outcome`: tells which of some waits have ended or do not exist.
-- Arguments: ids; sleep, if the caller has a subscriber and wants a message when a wait ends
-- Result: ended, which lists indices into ids, from 0; mayRest, if messages will come, so the caller can poll seldom
local queue = require('queue')
local store = require('store')
local wakeup = require('wakeup')

local function run(args)
  local is_open, result = {}, {}
  for _, set in ipairs({ 'waiting', 'ready', 'running' }) do
    for at, score in ipairs(store.query('ZMSCORE', set, unpack(args.ids))) do
      is_open[at] = is_open[at] or score
    end
  end
  for at = 1, #args.ids do
    if not is_open[at] then
      result.ended = result.ended or {}
      result.ended[#result.ended + 1] = at - 1
    end
  end
  queue.spend(#args.ids / 16)
  -- Asking for messages is a write, which must not be what creates a queue or upgrades one of format 1.
  if args.sleep and queue.version == '2' then
    wakeup.watch(args.sleep.channel, queue.now + 2 * args.sleep.ms)
    result.mayRest = not wakeup.is_refused()
  end
  return result
end

return { run = run }
