-- Upkeep is the work that falls due with time: taking back expired leases, timing waits out, and doing chores. Each
-- exchange of a worker does a bounded share of it, so none happens while no worker runs.
--
-- A chore is any other task for later. It is a member of the sorted set `chores`, scored by when it is due.
local attempts = require('attempts')
local decide = require('decide')
local queue = require('queue')
local record = require('record')
local signal_cleanup = require('signal_cleanup')
local signals = require('signals')
local store = require('store')

local UPKEEP_BATCH = 64
-- The longest time for which upkeep is skipped.
local NEVER_MS = 24 * 60 * 60 * 1000

local upkeep = {}
local now = queue.now

-- Calls `act` for each member, until the run has used up its budget. It always does the first, so upkeep makes
-- progress.
local function for_each(members, act)
  for at, member in ipairs(members) do
    if at > 1 and queue.is_spent() then return end
    act(member)
  end
end

local function is_own(wait, worker)
  return wait.lease and string.sub(wait.lease, 1, #worker.id + 1) == worker.id .. '-'
end

-- A chore's first letter names its function here, and the rest is that function's argument. The chore is removed before
-- the function runs, so a function that does not finish schedules its chore again.
local chores = {}

-- Does the next batch of an unfinished fan-out.
function chores.o(round_name)
  require('fan_out').resume(round_name)
end

-- Drops an address's signal once it has expired, unless a wait needs it.
function chores.f(digest)
  queue.spend(1)
  local latest = signals.latest(digest)
  if latest then signal_cleanup.tidy(digest, latest.round) end
end

-- Removes the last claim of a worker that has gone.
function chores.l(worker_id)
  store.put('l:' .. worker_id, false)
end

-- Removes a wait's tombstone.
function chores.t(id)
  store.put('t:' .. id, false)
end

-- Removes the waits that were closed in one millisecond and whose retention has passed. Those that were closed then
-- with a longer retention have a chore of their own.
function chores.r(subject)
  local closed, ended_at = string.match(subject, '^(%l+):(%d+):')
  if closed ~= 'done' and closed ~= 'cancelled' then return end
  local score, kept = '-' .. ended_at, 0
  repeat
    local ids =
      store.query('ZRANGEBYSCORE', closed, score, score, 'LIMIT', store.digits(kept), store.digits(UPKEEP_BATCH))
    for _, id in ipairs(ids) do
      local wait = record.read(id, closed)
      if (wait.removeAt or 0) > now then
        kept = kept + 1
      else
        require('removal').remove(wait)
        if queue.is_spent() then return queue.schedule('r' .. subject, now) end
      end
    end
  until #ids < UPKEEP_BATCH
end

local function do_chore(chore)
  local act = chores[string.sub(chore, 1, 1)]
  -- A chore that this release does not know is left for a later one.
  if not act then return queue.schedule(chore, now + NEVER_MS) end
  store.remove('chores', chore)
  act(string.sub(chore, 2))
end

-- Removes the closed waits of format 1 whose retention has passed. Gives when the next one's does.
local function remove_format1(closed)
  local from = require('format1').CLOSED_FROM
  local ids = store.query('ZRANGEBYSCORE', closed, from, store.digits(now), 'LIMIT', '0', store.digits(UPKEEP_BATCH))
  for_each(ids, function(id)
    require('removal').remove(record.read(id, closed))
  end)
  local score = store.query('ZRANGEBYSCORE', closed, from, '+inf', 'WITHSCORES', 'LIMIT', '0', '1')[2]
  return score and tonumber(score) or math.huge
end

-- Makes due again the ready waits that a step back of Redis's clock has put in the future.
function upkeep.follow_clock()
  local from, to = '(' .. store.digits(now), store.digits(queue.state.dueUntil)
  local ids = store.query('ZRANGEBYSCORE', 'ready', from, to, 'LIMIT', '0', store.digits(8 * UPKEEP_BATCH))
  for _, id in ipairs(ids) do
    store.add('ready', id, now)
  end
  if #ids < 8 * UPKEEP_BATCH then queue.state.dueUntil = nil end
  queue.save()
end

-- Sets `upkeepAt` to when the next thing is due, which is now if this share was not enough.
function upkeep.run(worker)
  for_each(store.due('running', now, UPKEEP_BATCH), function(id)
    local wait = record.read(id, 'running')
    -- After an outage, a worker's exchange may find that its own leases have expired while their handlers still run.
    -- Such a lease is spared: it is extended, and the wait loses no attempt. That happens only once between renewals,
    -- because the worker may no longer hold the wait. If a failover lost its outcome, it will never report again.
    if not is_own(wait, worker) or wait.isSpared then return attempts.lose_lease(wait, worker) end
    wait.isSpared = true
    record.save(wait)
    attempts.renew(wait, worker)
  end)
  for_each(store.due('waiting', now, UPKEEP_BATCH), function(id)
    local wait = decide.load(id, 'waiting')
    if wait.status == 'waiting' then decide.time_out(wait) end
  end)
  for_each(store.due('chores', now, UPKEEP_BATCH), do_chore)

  local next_at = now + NEVER_MS
  if queue.state.upgradedAt then next_at = math.min(next_at, remove_format1('done'), remove_format1('cancelled')) end
  for _, set in ipairs({ 'running', 'waiting', 'chores' }) do
    next_at = math.min(next_at, store.score_at(set, '0') or math.huge)
  end
  queue.state.upkeepAt = math.floor(next_at)
  -- Saving would create a queue that does not exist, or upgrade one of format 1, and an idle worker must do neither.
  if queue.version == '2' then queue.save() end
end

return upkeep
