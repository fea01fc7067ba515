-- The ways in which an attempt ends without a result: it fails, loses its lease, or is handed back.
local history = require('history')
local queue = require('queue')
local status = require('status')
local store = require('store')

local attempts = {}

-- `worker` is the arguments of the worker's exchange, and `worker.died` collects the ids of the waits that die.
function attempts.kill(wait, worker, details)
  status.move(wait, 'dead', nil, 'dead', details)
  worker.died[#worker.died + 1] = wait.id
end

-- Ends the attempt as a failure. The wait runs again after `delay`, or is dead if there is no delay or no attempt left.
-- The limit on attempts is that of the worker that claimed the wait. Format 1 did not record it, so there the limit of
-- the calling worker applies.
function attempts.fail(wait, worker, event, error_text, error_details, delay)
  history.note(wait, event, { attempt = wait.attempt, error = not wait.erased and error_details or nil })
  if not wait.erased then store.put('e:' .. wait.id, error_text) end
  if wait.interrupted then return status.close(wait, 'cancelled', worker.retentionMs) end
  if not delay or (wait.attempt or 0) >= (wait.maxAttempts or worker.maxAttempts) then
    return attempts.kill(wait, worker, { attempt = wait.attempt })
  end
  status.move(wait, 'ready', queue.now + delay)
end

-- Fails an attempt whose lease has expired. `lapsedLease` remembers that lease, so that its worker can still undo the
-- claim if it turns out that no handler saw the wait.
function attempts.lose_lease(wait, worker)
  local lease = wait.lease
  attempts.fail(wait, worker, 'lease_lost', '"lease_lost"', nil, 0)
  wait.lostLeases, wait.lapsedLease = (wait.lostLeases or 0) + 1, not wait.interrupted and lease or nil
end

-- Makes the wait ready again after `delay`, without counting the attempt.
function attempts.hand_back(wait, worker, delay)
  history.note(wait, 'handed_back', { attempt = wait.attempt })
  wait.attempt = math.max((wait.attempt or 0) - 1, 0)
  if wait.interrupted then return status.close(wait, 'cancelled', worker.retentionMs) end
  status.move(wait, 'ready', queue.now + delay)
end

-- Hands back a wait that was claimed under `lease`, and that no handler saw. If that lease has expired meanwhile, the
-- loss is taken back too, even if it made the wait dead. Gives false if the wait has moved on since.
function attempts.undo_claim(wait, worker, lease, delay)
  if wait.lapsedLease == lease and (wait.status == 'ready' or wait.status == 'dead') then
    wait.lapsedLease, wait.lostLeases = nil, (wait.lostLeases or 0) > 1 and wait.lostLeases - 1 or nil
    store.put('e:' .. wait.id, false)
  elseif wait.status ~= 'running' or wait.lease ~= lease then
    return false
  end
  attempts.hand_back(wait, worker, delay)
  return true
end

function attempts.renew(wait, worker)
  local lease_end = queue.now + worker.leaseMs
  store.add('running', wait.id, lease_end)
  queue.expect_upkeep(lease_end)
end

-- Clears what a cycle's attempts have left, for a new cycle or a retry.
function attempts.reset(wait)
  wait.attempt, wait.lostLeases, wait.lapsedLease, wait.refunded = nil, nil, nil, nil
  store.put('e:' .. wait.id, false)
end

return attempts
