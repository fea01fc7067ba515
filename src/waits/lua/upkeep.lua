-- What falls due with time. Each exchange of a worker does a bounded share of it.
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

-- Calls `act` for each member, until the script has done enough. The first is always reached.
local function for_each(members, act)
  for at, member in ipairs(members) do
    if at > 1 and queue.is_spent() then return end
    act(member)
  end
end

local function is_own(wait, worker)
  return wait.lease and string.sub(wait.lease, 1, #worker.id + 1) == worker.id .. '-'
end

-- The chores, by their first letter. Each is given the rest of its name, and one that is unfinished schedules itself.
local chores = {}

function chores.o(round_name)
  require('fan_out').resume(round_name)
end

function chores.f(digest)
  queue.spend(1)
  local latest = signals.latest(digest)
  if latest then signal_cleanup.tidy(digest, latest.round) end
end

function chores.l(worker_id)
  store.put('l:' .. worker_id, false)
end

function chores.t(id)
  store.put('t:' .. id, false)
end

-- Removes the waits that ended in one millisecond. Those with a longer retention have a chore of their own.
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
    -- An exchange that an outage held up must not take from its own worker a wait that is still being handled.
    -- It is spared only once: if Redis has forgotten the result, as after a failover, the worker never reports again.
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
  -- An idle worker neither makes a queue nor upgrades one.
  if queue.version == '2' then queue.save() end
end

return upkeep
