-- The first of the files that script.rs joins into a queue's script. It has the request, the clock, the queue's own
-- record, and the writes, which are held back so that a whole run sends one command of each kind.
--
-- KEYS: those of KEY below, then this run's receipt
-- ARGV: the request's JSON (`Head` in batch.rs), then the texts of each operation in turn
-- A text is whatever the script stores or returns without parsing it, such as a payload.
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
}
local RECORDS = KEY.records
-- Lua's stack takes about 8,000 arguments.
local MAX_ARGUMENTS = 1000

local request = cjson.decode(ARGV[1])
-- Tests set the clock by adding `time` to the request.
local time = request.time or redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- Lua 5.1 and 5.4 would each write a number in their own way.
local function digits(number)
  return format('%d', number)
end

-- Redis serves nobody else during a run, so a run takes on no more work once it has spent its budget. Changing a wait
-- that has one address costs about one unit.
local budget = 256

local own = redis.call('HMGET', RECORDS, 'format', 'state')
local stored_format = own[1] or ''
local is_current = stored_format == '' or stored_format == '3' or sub(stored_format, 1, 2) == '3 '

-- docs/waits-format.md says what each number means.
local QUEUE_FIELDS = {
  'seq',
  'paused',
  'clock',
  'dueUntil',
  'ending',
  'removedEnding',
  'upkeepAt',
  'choresAt',
  'fanOuts',
  'interrupts',
  'turn',
  'wakeAt',
  'watchUntil',
  'publishRefusedAt',
}
local queue, next_number = {}, gmatch(own[2] or '', '%d+')
for _, name in ipairs(QUEUE_FIELDS) do
  queue[name] = tonumber(next_number() or 0)
end
-- If the record was lost, no number that was given before may be given again.
if own[1] and not own[2] then queue.seq = now end
if queue.clock > now then queue.dueUntil = max(queue.dueUntil, queue.clock) end

local function next_seq()
  queue.seq = queue.seq + 1
  return digits(queue.seq)
end

-- By field of `records`: its text or false, and whether that has yet to be written.
local cached, unwritten = {}, {}
-- By sorted set, then by member: the score to add it with, or false to remove it.
local pending = {}
-- The prefixes of the index under which `pending` has a change.
local stale = {}
local is_changed, has_written = false, false

-- Has the queue's record stored, unless that would create the queue.
local function save_queue()
  is_changed = is_changed or stored_format ~= ''
end

local function get(field)
  local text = cached[field]
  if text == nil then
    text = redis.call('HGET', RECORDS, field)
    cached[field] = text
  end
  return text
end

-- With false, it removes the field.
local function put(field, text)
  cached[field], unwritten[field], is_changed = text, true, true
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

local function flush(set)
  local members, added, removed, key = pending[set], {}, {}, KEY[set]
  pending[set] = nil
  if not request.writes then return end
  begin_writing()
  for member, score in pairs(members) do
    if score then
      local at = #added
      added[at + 1], added[at + 2] = score, member
    else
      removed[#removed + 1] = member
    end
  end
  for at = 1, #added, MAX_ARGUMENTS do
    redis.call('ZADD', key, unpack(added, at, min(at + MAX_ARGUMENTS - 1, #added)))
  end
  for at = 1, #removed, MAX_ARGUMENTS do
    redis.call('ZREM', key, unpack(removed, at, min(at + MAX_ARGUMENTS - 1, #removed)))
  end
end

local function flush_records()
  local written, removed = {}, {}
  for field in pairs(unwritten) do
    if cached[field] then
      local at = #written
      written[at + 1], written[at + 2] = field, cached[field]
    else
      removed[#removed + 1] = field
    end
  end
  unwritten = {}
  for at = 1, #written, MAX_ARGUMENTS do
    redis.call('HSET', RECORDS, unpack(written, at, min(at + MAX_ARGUMENTS - 1, #written)))
  end
  for at = 1, #removed, MAX_ARGUMENTS do
    redis.call('HDEL', RECORDS, unpack(removed, at, min(at + MAX_ARGUMENTS - 1, #removed)))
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
