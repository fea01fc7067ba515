-- The one way in which a wait's status changes.
local index = require('index')
local queue = require('queue')
local record = require('record')
local store = require('store')
local wakeup = require('wakeup')

-- While a wait has no stored history, these events need no entry: history.lua derives them from the wait's times.
local IS_DERIVED = { timed_out = true, started = true, done = true }

local status = {}

-- Gives the wait a status, and records `event` with its `details` in the history. `due` is the wait's score in its new
-- set: the deadline if it is waiting, the time from which it may be claimed if it is ready, and the lease's end if it
-- is running. An ended wait is scored by minus the time, so that the newest comes first.
function status.move(wait, to, due, event, details)
  if event and (wait.logged or not IS_DERIVED[event]) then require('history').note(wait, event, details) end
  if wait.status then store.remove(wait.status, wait.id) end
  if wait.renewed and wait.startedAt then store.remove('index', index.long_run_entry(wait)) end
  wait.status, wait.lease, wait.maxAttempts, wait.renewed, wait.isSpared = to, nil, nil, nil, nil
  if to == 'done' or to == 'dead' or to == 'cancelled' then
    wait.endedAt = queue.now
    store.add(to, wait.id, -queue.now)
    wakeup.ended(wait.id)
  else
    wait.endedAt = nil
    store.add(to, wait.id, due)
    if to ~= 'ready' then queue.expect_upkeep(due) end
    wakeup.due(due)
  end
  record.save(wait)
end

-- Makes the wait `done` or `cancelled`. One chore removes all the waits that end together with the same retention.
function status.close(wait, to, retention, details)
  index.leave_session(wait)
  status.move(wait, to, nil, to, details)
  index.join_session(wait)
  wait.removeAt = queue.now + retention
  queue.schedule(string.format('r%s:%d:%d', to, queue.now, wait.removeAt), wait.removeAt)
end

-- Asks a running wait's worker to stop. Every exchange gives the queue's count of interrupts. A worker that sees it
-- change renews all its leases, and the answer says which wait was interrupted.
function status.interrupt(wait, details)
  require('history').note(wait, 'interrupted', details)
  wait.interrupted, queue.state.interrupts = true, (queue.state.interrupts or 0) + 1
end

return status
