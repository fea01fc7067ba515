-- Hands ready waits to a worker. Here `worker` is the arguments of the worker's exchange.
--
-- A worker numbers its exchanges. The waits that one exchange claims share a lease, "<worker id>-<number>". The
-- worker's record, `l:<worker id>`, lists its last claim, so that its next exchange can undo a claim whose reply was
-- lost.
local queue = require('queue')
local record = require('record')
local reply = require('reply')
local rows = require('rows')
local shape = require('shape')
local status = require('status')
local store = require('store')

-- A claim reads this many more due waits than it can take, since it may have to pass over some.
local LOOK_AHEAD = 16
-- How long the record of a worker that has gone is kept, beyond its lease.
local RECORD_MS = 24 * 60 * 60 * 1000
local CLAIM = { number = 'number', ids = 'table', keepUntil = 'number', isRepeated = 'boolean' }

local claims = {}

function claims.lease_of(worker, number)
  return string.format('%s-%d', worker.id, number)
end

local function read(text)
  return shape.decode(text, CLAIM, { 'number', 'ids' })
end

function claims.last(worker)
  return store.record('l:' .. worker.id, read)
end

-- Records this exchange's claim, or removes the worker's record if it is not needed. An earlier exchange that went
-- unanswered may still be on its way to Redis. So until `keepUntil`, even an empty claim is recorded: the earlier
-- exchange then finds a higher number than its own, and claims nothing.
function claims.save(worker, ids)
  local former, field = claims.last(worker), 'l:' .. worker.id
  local keep_until = worker.answered < worker.number - 1 and worker.claimBy or former and former.keepUntil or 0
  if #ids > 0 or keep_until > queue.now then
    store.put(field, { number = worker.number, ids = ids, keepUntil = keep_until > queue.now and keep_until or nil })
    queue.schedule('l' .. worker.id, queue.now + worker.leaseMs + RECORD_MS)
  elseif former then
    store.put(field, false)
    store.remove('chores', 'l' .. worker.id)
  end
end

-- A wait that lost a lease may be what crashed the process. Its risk is 1, or 2 if this would be its last attempt, and
-- any other wait's is 0. Two waits run in one process only if their risks add up to 2 at most.
-- src/waits/worker/isolation.rs says why.
local function risk_of(wait, worker)
  return wait.lostLeases and ((wait.attempt or 0) + 1 >= worker.maxAttempts and 2 or 1) or 0
end

local function start(wait, worker, lease)
  local attempt = (wait.attempt or 0) + 1
  status.move(wait, 'running', queue.now + worker.leaseMs, 'started', wait.logged and { attempt = attempt })
  wait.attempt, wait.startedAt, wait.lapsedLease = attempt, queue.now, nil
  wait.lease, wait.maxAttempts = lease, worker.maxAttempts
  rows.add(wait)
end

-- Claims up to `worker.capacity` waits, and gives their ids. It notes in `result` if more are due (`hasMore`), and if
-- it passed over one whose risk is above `worker.riskAllowed` (`hasRisky`).
function claims.take(worker, result)
  local ids, lease, risk_allowed = {}, claims.lease_of(worker, worker.number), worker.riskAllowed
  local due = store.due('ready', queue.now, worker.capacity + LOOK_AHEAD)
  record.prefetch(due, worker.capacity)
  for _, id in ipairs(due) do
    if #ids == worker.capacity or #ids > 0 and reply.is_full(worker.replyBytes) then
      result.hasMore = true
      break
    end
    local wait = record.read(id, 'ready')
    local risk = risk_of(wait, worker)
    if wait.vetoed and not worker.takesVetoes then
      status.close(wait, 'cancelled', worker.retentionMs)
      result.hasMore = result.hasMore or #due == worker.capacity + LOOK_AHEAD or nil
    elseif risk > risk_allowed then
      -- It goes to the back of the line, so that it holds up no other.
      store.add('ready', id, queue.now)
      result.hasRisky = true
    else
      risk_allowed = math.min(risk_allowed, 2 - risk)
      start(wait, worker, lease)
      ids[#ids + 1] = id
    end
  end
  return ids
end

return claims
