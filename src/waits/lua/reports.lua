-- Applies a worker's report on a wait whose lease it holds. There is a function for each kind of `Report` in
-- src/waits/worker/report.rs, except `handBack`, which `attempts.undo_claim` applies. Each is given the wait, the
-- report and the arguments of the worker's exchange.
local index = require('index')
local queue = require('queue')
local record = require('record')
local status = require('status')
local store = require('store')

local reports = {}

-- A renewal shows that the worker still holds the wait, so upkeep.lua may spare its lease again.
function reports.renew(wait, _, worker)
  require('attempts').renew(wait, worker)
  if wait.isSpared then
    wait.isSpared = nil
    record.save(wait)
  end
  if wait.startedAt and not wait.renewed then
    wait.renewed = true
    store.add('index', index.long_run_entry(wait))
    record.save(wait)
  end
end

-- `report.error`, if there is one, says why the handler's result could not be stored.
function reports.done(wait, report, worker)
  if not wait.erased then
    if report.result then store.put('r:' .. wait.id, queue.text(report.result)) end
    -- This also clears the error of an earlier attempt. Only a wait with a stored history can have one.
    if report.error or wait.logged then store.put('e:' .. wait.id, report.error or false) end
  end
  status.close(wait, 'done', worker.retentionMs, wait.logged and { attempt = wait.attempt })
end

-- Without `delayMs` the failure is fatal. If the handler failed after its closing worker told it to stop, the attempt
-- does not count. That is granted once in a cycle, so a handler that always outlasts its worker still runs out of
-- attempts.
function reports.fail(wait, report, worker)
  if report.wasStopped and not wait.refunded then
    require('attempts').hand_back(wait, worker, 0)
    wait.refunded = true
  else
    require('attempts').fail(wait, worker, 'failed', report.error, report.details, report.delayMs)
  end
end

-- The wait cannot go on, through no fault of its handler's.
function reports.kill(wait, report, worker)
  if wait.interrupted then return status.close(wait, 'cancelled', worker.retentionMs) end
  store.put('e:' .. wait.id, report.error)
  require('attempts').kill(wait, worker, { attempt = wait.attempt, reason = report.error })
end

-- Begins a new cycle. The worker has sealed the signals that the wait has heard again, and `report.seals` has the
-- seals.
function reports.defer(wait, report, worker)
  if wait.interrupted then return status.close(wait, 'cancelled', worker.retentionMs) end
  local history, listen = require('history'), require('listen')
  history.note(wait, 'deferred', history.listening(report.condition.addresses, listen.deadline_of(report.condition)))
  for _, resealed in ipairs(report.seals) do
    for _, address in ipairs(wait.addresses) do
      if address.digest == resealed.digest and address.seq == resealed.seq then address.seal = resealed.seal end
    end
  end
  index.leave_session(wait)
  require('attempts').reset(wait)
  wait.cycle, wait.listenedAt, wait.movedSeq = (wait.cycle or 1) + 1, queue.now, queue.next_seq()
  listen.begin(wait, report.condition)
end

return reports
