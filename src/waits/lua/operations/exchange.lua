-- A worker's one operation: it reports on the waits that the worker holds, does upkeep, and claims more.
-- src/waits/worker/exchange.rs describes the arguments and the result. The claimed waits are given as rows.
local claims = require('claims')
local queue = require('queue')
local record = require('record')
local store = require('store')
local wakeup = require('wakeup')

local function append(result, list, item)
  result[list] = result[list] or {}
  result[list][#result[list] + 1] = item
end

-- Applies each report whose lease still holds, and lists the others in `result` by their indices, from 0.
local function take_reports(worker, result)
  local ids, reports = {}, require('reports')
  for at, report in ipairs(worker.reports) do
    ids[at] = report.id
  end
  record.prefetch(ids)
  for at, report in ipairs(worker.reports) do
    local wait, is_taken = record.read(report.id), false
    if wait and report.kind == 'handBack' then
      is_taken = require('attempts').undo_claim(wait, worker, report.lease, report.delayMs)
    elseif wait and wait.status == 'running' and wait.lease == report.lease then
      is_taken = true
      if wait.interrupted then append(result, 'interrupted', at - 1) end
      reports[report.kind](wait, report, worker)
    end
    -- A refusal is "lost" if another worker may have taken the wait over. If the wait has lost no lease it is "stale":
    -- most likely an earlier copy of this worker's outcome ended the attempt.
    if not is_taken then append(result, wait and wait.lostLeases and 'lost' or 'stale', at - 1) end
  end
end

-- Tells a worker with a subscriber how long it may sleep, and asks for a message if something comes sooner.
local function sleep(worker, result)
  local ready_at = not queue.state.paused and not result.hasRisky and store.score_at('ready', '0') or math.huge
  local wake_at = math.max(math.min(queue.state.upkeepAt, ready_at, queue.now + worker.sleep.ms), queue.now)
  wakeup.sleep(worker.sleep.channel, wake_at)
  result.sleepMs, result.isPublishRefused = wake_at - queue.now, wakeup.is_refused() or nil
end

local function run(worker)
  local result, state, last = {}, queue.state, claims.last(worker)
  worker.died = {}
  if state.dueUntil then require('upkeep').follow_clock() end
  -- Reports come before upkeep, so a report under an expired lease still counts if no upkeep has taken the wait away.
  if #worker.reports > 0 then take_reports(worker, result) end

  -- `last` is the worker's last recorded claim. If it has this exchange's number, the client has sent the exchange
  -- twice. If it has a higher one, the worker has given up on this exchange, which must then claim nothing.
  if last and last.number == worker.number then
    require('unseen_claims').repeat_last(last, worker, result)
    result.hasMore = true
  elseif not last or last.number < worker.number then
    if last and last.number > worker.answered then result.undone = require('unseen_claims').undo(last, worker) end
    -- A late exchange claims nothing: a client held it back for so long that its worker may have closed.
    result.isLate = queue.now > worker.claimBy or nil
    local may_upkeep = worker.doesUpkeep and not result.isLate
    if may_upkeep and (state.upkeepAt or 0) <= queue.now then require('upkeep').run(worker) end
    local may_claim = worker.capacity > 0 and not result.isLate
    local ids = may_claim and not state.paused and claims.take(worker, result) or {}
    claims.save(worker, ids)
    result.hasMore = result.hasMore or (state.upkeepAt or 0) <= queue.now or state.dueUntil ~= nil
    if may_claim and not result.hasMore and not result.hasRisky then wakeup.taken() end
    if may_claim and not result.hasMore and worker.sleep then sleep(worker, result) end
  end

  result.died = #worker.died > 0 and worker.died or nil
  result.interrupts = state.interrupts
  if queue.request.keyIds then
    require('seal_keys').retire_dropped()
    result.lacksNewestKey = require('seal_keys').is_behind()
  end
  return result
end

-- The receipt holds the result but not the rows of the claimed waits, so those are read again.
local function replay(worker, result)
  local last = claims.last(worker)
  worker.died = {}
  if last and last.number == worker.number then require('unseen_claims').repeat_last(last, worker, result) end
  -- More may have become due since the first answer.
  result.hasMore = true
  return result
end

return { run = run, replay = replay, writes = true, needs_keys = true }
