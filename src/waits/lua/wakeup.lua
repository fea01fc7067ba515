-- Tells sleeping workers and callers of `outcome` what a script has changed. A message is only a hint: they also poll.
local queue = require('queue')

-- For this long after Redis refused a message, sleepers poll as if they had no subscriber.
local DISTRUST_MS = 10 * 60 * 1000

local wakeup = {}
local has_due, soonest, ended, sleep_until = false, math.huge, {}, nil

-- Notes that a wait needs a worker at this time.
function wakeup.due(time)
  if time <= queue.now then
    has_due = true
  elseif time < soonest then
    soonest = time
  end
end

-- Notes that an exchange in this run has claimed all that was due, so no other worker need wake for it.
function wakeup.taken()
  has_due = false
end

function wakeup.ended(id)
  ended[#ended + 1] = id
end

function wakeup.is_refused()
  return (queue.state.publishRefusedAt or -DISTRUST_MS) + DISTRUST_MS > queue.now
end

-- Asks for a message if a wait needs a worker before `time`.
function wakeup.sleep(channel, time)
  queue.state.channel, sleep_until = channel, math.max(sleep_until or 0, time)
  queue.save()
end

-- Asks for the ids of the waits that end before `time`.
function wakeup.watch(channel, time)
  queue.state.channel, queue.state.watchUntil = channel, math.max(queue.state.watchUntil or 0, time)
  queue.save()
end

-- A user without channels may not publish, and that must not fail the script.
local function publish(message)
  if type(redis.pcall('PUBLISH', queue.state.channel, message)) == 'table' then
    queue.state.publishRefusedAt = queue.now
  end
end

-- Publishes, if anyone is asleep. Gives whether the caller should wake the workers of its own process.
function wakeup.finish()
  local state = queue.state
  if state.wakeAt and (has_due and queue.now or soonest) < state.wakeAt then
    publish('due')
    -- All the sleepers wake, and each asks again before it sleeps.
    state.wakeAt = nil
  end
  if sleep_until then state.wakeAt = math.max(state.wakeAt or 0, sleep_until) end
  if #ended > 0 and (state.watchUntil or 0) > queue.now then publish('ended ' .. table.concat(ended, ' ')) end
  return has_due
end

return wakeup
