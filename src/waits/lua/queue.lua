-- What all of a script's operations share: the request, Redis's time, the queue's format and its own record.
local shape = require('shape')
local store = require('store')

-- Redis serves nobody else while a script runs, so a run takes on no more work once it has spent this many units.
-- Changing a wait that has one address costs about one unit.
local SCRIPT_BUDGET = 104

local STATE = {
  seq = 'number',
  clock = 'number',
  dueUntil = 'number',
  upkeepAt = 'number',
  upgradedAt = 'number',
  interrupts = 'number',
  keyIds = 'table',
  retiredKeyIds = 'table',
  channel = 'string',
  wakeAt = 'number',
  watchUntil = 'number',
  publishRefusedAt = 'number',
}

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local queue = { now = now, request = cjson.decode(ARGV[1]) }
local spent, is_state_changed = 0, false

-- Reads the format and the queue's record. Gives whether this release knows that format.
function queue.is_readable()
  store.prefetch({ 'format', 'queue' })
  queue.format = store.get('format')
  queue.version, queue.sealing = string.match(queue.format or '', '^(%S*) ?(.*)$')
  -- Without its record, a queue that has been used may still hold data of format 1.
  local state = shape.decode(store.get('queue'), STATE, { 'seq' })
    or { seq = 0, upgradedAt = queue.format and now or nil }
  -- If Redis's clock has stepped back, `dueUntil` keeps the time before the step. `upkeep.follow_clock` then makes the
  -- waits that were due by that time due again.
  if state.clock and state.clock > now then state.dueUntil = math.max(state.dueUntil or 0, state.clock) end
  queue.state = state
  local is_known_sealing = queue.sealing == '' or queue.sealing == 'plain' or queue.sealing == 'sealed'
  return not queue.format or (queue.version == '1' or queue.version == '2') and is_known_sealing
end

local function current_format()
  return queue.sealing == '' and '2' or '2 ' .. queue.sealing
end

-- Lets the run write, if the request says that it may.
--
-- A Redis that is out of memory refuses a script at its first write or not at all, and never refuses a removal. So a
-- run that adds waits or signals begins with an HSET, and is refused whole. Any other run begins with an HDEL that
-- deletes nothing, so that workers can still finish waits and free memory.
function queue.begin(is_replay)
  if not queue.request.writes then return end
  function store.before_first_write()
    if queue.request.addsData and not is_replay then
      -- A script that writes only its receipt leaves the format as it is.
      queue.format = not store.is_changed and queue.format or current_format()
      store.call('HSET', store.key.records, 'format', queue.format)
    else
      store.call('HDEL', store.key.records, '')
    end
  end
end

-- One of the running operation's texts, by its position among them, from 1.
function queue.text(place)
  return place and ARGV[queue.texts_offset + place]
end

-- Has the queue's record stored, even if nothing else changes.
function queue.save()
  is_state_changed = true
end

-- Numbers parks and signals in the order in which Redis received them.
function queue.next_seq()
  queue.state.seq = queue.state.seq + 1
  return queue.state.seq
end

function queue.spend(units)
  spent = spent + units
end

function queue.is_spent()
  return spent >= SCRIPT_BUDGET
end

-- Workers skip upkeep until `upkeepAt`, so whatever falls due with time must call this.
function queue.expect_upkeep(due)
  if due < (queue.state.upkeepAt or 0) then queue.state.upkeepAt = due end
end

-- Adds a chore, which upkeep.lua does when it is due. A chore is a letter for its kind, and then its subject.
function queue.schedule(chore, due)
  store.add('chores', chore, due)
  queue.expect_upkeep(due)
end

-- Writes the run's changes to Redis. The first change to a queue of format 1 also marks it as format 2.
function queue.commit()
  if not queue.request.writes or not (store.is_changed or is_state_changed) then return end
  queue.state.clock = now
  store.put('queue', queue.state)
  if queue.format ~= current_format() then store.put('format', current_format()) end
  store.commit()
end

return queue
