-- What a worker can say of a wait whose lease it holds. Each is given the wait, the report and the worker's arguments.
local index = require('index')
local queue = require('queue')
local record = require('record')
local status = require('status')
local store = require('store')

local reports = {}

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

-- `error` says why there is no result.
function reports.done(wait, report, worker)
  if not wait.erased then
    if report.result then store.put('r:' .. wait.id, queue.text(report.result)) end
    -- Only a life that is not ordinary can have left an error.
    if report.error or wait.logged then store.put('e:' .. wait.id, report.error or false) end
  end
  status.close(wait, 'done', worker.retentionMs, wait.logged and { attempt = wait.attempt })
end

-- Without `delayMs` the failure is fatal. A handler that its closing worker stopped gets its attempt back once a cycle.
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
