-- The first of the files that script.rs joins into a queue's script. It has the request, the clock, the queue's own
-- record, and the writes, which are held back so that a whole run sends one command of each kind.
--
-- KEYS: those of KEY below, then this run's receipt
-- ARGV: the request's JSON (`Head` in batch.rs), then the texts of each operation in turn
-- A text is whatever the script stores or returns without parsing it, such as a payload.
--
-- The field `state` is a JSON array of these numbers, and one string:
-- - `seq`: the last sequence number given to a park, a signal, a deferral or a rescheduling
-- - `paused`: 1 if no worker may claim
-- - `clock`, `dueUntil`: the time of the last write; and after Redis's clock has stepped back, the time before the
--   step
-- - `ending`, `removedEnding`: the latest time of ending, in microseconds, and the latest among removed waits
-- - `upkeepAt`, `choresAt`: when a deadline or lease, and a chore, is next due
-- - `fanOuts`: how many fan-outs are unfinished
-- - `interrupts`: how many running waits have been interrupted. When it changes, workers renew their leases to learn
--   which
-- - `turn`: 1 if the next claim begins with `timedOut`
-- - `wakeAt`, `watchUntil`: until when sleeping workers, and `outcome` calls, want messages
-- - `publishRefusedAt`: when Redis last refused to publish
-- - `replicaAt`: when `INFO` last showed a replica online
-- - `evicts`: the eviction policy, if it can drop the queue, or else `""`
-- - `retentionMs`: that of the last process to park or signal, for the command line to use
local find, format, gmatch, match, sub = string.find, string.format, string.gmatch, string.match, string.sub
local concat, min, max, tonumber = table.concat, math.min, math.max, tonumber

local KEY = {
  records = KEYS[1],
  index = KEYS[2],
  chores = KEYS[3],
  waiting = KEYS[4],
  ready = KEYS[5],
  running = KEYS[6],
  done = KEYS[7],
  dead = KEYS[8],
  cancelled = KEYS[9],
  timedOut = KEYS[10],
  notices = KEYS[11],
}
local RECORDS = KEY.records
-- Lua's stack takes about 8,000 arguments.
local MAX_ARGUMENTS = 1000

local request = cjson.decode(ARGV[1])
-- Tests set the clock by adding `time` to the request.
local time = request.time or redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Lua 5.1 and 5.4 would each write a number in their own way. A run writes the same few again and again.
local written_numbers = { '1', '2', '3', '4', [0] = '0' }
local function digits(number)
  local text = written_numbers[number]
  if not text then
    text = format('%d', number)
    written_numbers[number] = text
  end
  return text
end

-- A time in 13 digits, which sort as text.
local function sortable(ms)
  return ms < 1e12 and format('%013d', ms) or digits(ms)
end

-- Redis serves nobody else during a run, so a run takes on no more work once it has spent its budget. Changing a wait
-- that has one address costs about one unit.
local budget = 256

local own = redis.call('HMGET', RECORDS, 'format', 'state')
local stored_format = own[1] or ''
local is_current = stored_format == '' or stored_format == '3' or sub(stored_format, 1, 2) == '3 '

-- The queue's own record, a JSON array. docs/waits-format.md says what each number means. If it was lost, no sequence
-- number that was given before may be given again.
local numbers = select(2, pcall(cjson.decode, own[2]))
if type(numbers) ~= 'table' then numbers = { own[1] and now or 0 } end
local queue = {
  seq = numbers[1],
  paused = numbers[2] or 0,
  clock = numbers[3] or 0,
  dueUntil = numbers[4] or 0,
  ending = numbers[5] or 0,
  removedEnding = numbers[6] or 0,
  upkeepAt = numbers[7] or 0,
  choresAt = numbers[8] or 0,
  fanOuts = numbers[9] or 0,
  interrupts = numbers[10] or 0,
  turn = numbers[11] or 0,
  wakeAt = numbers[12] or 0,
  watchUntil = numbers[13] or 0,
  publishRefusedAt = numbers[14] or 0,
  replicaAt = numbers[15] or 0,
  evicts = numbers[16] or '',
  retentionMs = request.adds and request.retentionMs or numbers[17] or 0,
}
if queue.clock > now then queue.dueUntil = max(queue.dueUntil, queue.clock) end

local function next_seq()
  queue.seq = queue.seq + 1
  return format('%d', queue.seq)
end

-- The changes that have yet to be written: for `records` each field's text, and for a sorted set each member's score.
-- With false, the field or the member is removed.
local texts_put = {}
local pending = { records = texts_put }
-- The prefixes of the index under which `pending` has a change.
local stale = {}
local is_changed, has_written = false, false

-- Has the queue's record stored, unless that would create the queue.
local function save_queue()
  is_changed = is_changed or stored_format ~= ''
end

-- What Redis says of its replicas and its eviction is kept with the queue, so that one look serves many runs. If INFO
-- is refused, nothing new is learnt.
if request.checks and stored_format ~= '' or request.adds and stored_format == '' then
  local memory, replication = redis.pcall('INFO', 'memory'), redis.pcall('INFO', 'replication')
  local policy = type(memory) == 'string' and find(memory, '\nmaxmemory:[1-9]') and match(memory, 'policy:([%l-]+)')
    or ''
  -- Dragonfly calls it "eviction".
  if not find(policy, '^allkeys') and policy ~= 'eviction' then policy = '' end
  if type(memory) ~= 'string' then policy = queue.evicts end
  local has_replica = type(replication) == 'string' and find(replication, 'state=online', 1, true)
  if has_replica or policy ~= queue.evicts then save_queue() end
  queue.replicaAt, queue.evicts = has_replica and now or queue.replicaAt, policy
end

local function get(field)
  local text = texts_put[field]
  if text == nil then return redis.call('HGET', RECORDS, field) end
  return text
end

local function put(field, text)
  texts_put[field], is_changed = text, true
end

local function set_score(set, member, score)
  local members = pending[set]
  if not members then
    members = {}
    pending[set] = members
  end
  members[member], is_changed = score, true
end

local function set_entry(prefix, rest, is_present)
  stale[prefix] = true
  set_score('index', prefix .. rest, is_present and '0')
end

-- A full Redis refuses a script at its first write or not at all, and never refuses a removal. So a run that adds waits
-- or signals begins with an HSET, and any other with an HDEL, so that workers can still finish waits and free memory.
local function begin_writing()
  if has_written then return end
  has_written = true
  if request.adds and is_changed then
    redis.call('HSET', RECORDS, 'format', stored_format == '' and '3' or stored_format)
  else
    redis.call('HDEL', RECORDS, '')
  end
end

-- Every flush fills these two anew, since growing a table is much of a small run's work.
local added, removed = { 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0 }, { 0, 0, 0, 0 }

-- Writes the pending changes of a sorted set, or of `records`.
local function flush(name)
  local changes, is_hash, adds, removals = pending[name], name == 'records', 0, 0
  pending[name] = nil
  if not request.writes then return end
  begin_writing()
  for member, value in pairs(changes) do
    if value then
      added[adds + 1], added[adds + 2], adds = is_hash and member or value, is_hash and value or member, adds + 2
    else
      removed[removals + 1], removals = member, removals + 1
    end
  end
  for at = 1, adds, MAX_ARGUMENTS do
    redis.call(is_hash and 'HSET' or 'ZADD', KEY[name], unpack(added, at, min(at + MAX_ARGUMENTS - 1, adds)))
  end
  for at = 1, removals, MAX_ARGUMENTS do
    redis.call(is_hash and 'HDEL' or 'ZREM', KEY[name], unpack(removed, at, min(at + MAX_ARGUMENTS - 1, removals)))
  end
end

-- A sorted set's key, once the set has this run's changes.
local function fresh(set)
  if pending[set] then flush(set) end
  return KEY[set]
end

-- The index's key, once it has this run's changes under a prefix.
local function index_under(prefix)
  if stale[prefix] then
    stale = {}
    fresh('index')
  end
  return KEY.index
end

-- The entries of the index that lie after `prefix .. from` and before `prefix .. to`.
local function entries_between(prefix, from, to, limit)
  return redis.call('ZRANGEBYLEX', index_under(prefix), '(' .. prefix .. from, '(' .. prefix .. to, 'LIMIT', '0', limit)
end

local function due_members(set, limit)
  return redis.call('ZRANGEBYSCORE', fresh(set), '-inf', digits(now), 'LIMIT', '0', digits(limit))
end

-- When a set's first member is due, or tomorrow if that is sooner.
local function first_due(set)
  local score = tonumber(redis.call('ZRANGE', fresh(set), '0', '0', 'WITHSCORES')[2] or now + 86400000)
  return math.floor(max(min(score, now + 86400000), 0))
end

-- A chore is cleanup for later: a letter for its kind, then its subject. upkeep.lua does it.
local function schedule(chore, due)
  set_score('chores', chore, digits(due))
  queue.choresAt = min(queue.choresAt, due)
end
