-- The only module that sends commands about a queue's data. It caches what it reads, and holds writes back, so that a
-- script sends few commands. In a script that only reads, writes stay in the cache and never reach Redis.
--
-- All records are fields of one hash, `records`. A field's prefix says what it holds:
--   s:<id>  a wait's state   b:<id>  its body   r:<id>  its result   e:<id>  its error   h:<id><n>  a history entry
--   t:<id>  the tombstone of a removed wait                          l:<worker>  a worker's last claim
--   a:<address>  its latest signal   g:<round>  an earlier signal    d:<round>  a signal's data

-- Lua's stack takes about 8,000 arguments.
local MAX_ARGUMENTS = 1000

local store = {
  key = {
    records = KEYS[1],
    index = KEYS[2],
    chores = KEYS[3],
    waiting = KEYS[4],
    ready = KEYS[5],
    running = KEYS[6],
    done = KEYS[7],
    dead = KEYS[8],
    cancelled = KEYS[9],
    receipt = KEYS[10],
  },
  is_changed = false,
  -- Set by queue.lua in a script that may write.
  before_first_write = nil,
  -- Redis's error, once it has refused a command.
  refusal = nil,
}

-- By field of `records`: its text or false, its decoded table or false, and whether it has changed.
local texts, tables, changed = {}, {}, {}
-- By sorted set, then by member: the score to add it with, or false to remove it.
local pending = {}
local has_written = false

-- A whole number's digits. Lua 5.1 and 5.4 would each write it in their own way.
function store.digits(number)
  return string.format('%d', number)
end

function store.call(...)
  local answer = redis.pcall(...)
  if type(answer) == 'table' and answer.err then
    -- Redis 6.2 begins these messages with the script's line, and not with an error word.
    local message = string.find(answer.err, '^%u+ ') and answer.err or 'ERR ' .. answer.err
    -- Redis does not always say which command it refused, and the user needs to know which to allow.
    store.refusal = { err = message .. ' (refused command: ' .. (...) .. ')' }
    error(answer.err)
  end
  return answer
end

function store.write(...)
  if not has_written then
    has_written = true
    store.before_first_write()
  end
  return store.call(...)
end

local function write_all(command, key, arguments)
  for from = 1, #arguments, MAX_ARGUMENTS do
    store.write(command, key, unpack(arguments, from, math.min(from + MAX_ARGUMENTS - 1, #arguments)))
  end
end

-- Reads several fields with one command, for `get` and `record` to find in the cache.
function store.prefetch(fields)
  local missing = {}
  for _, field in ipairs(fields) do
    if texts[field] == nil and not tables[field] then missing[#missing + 1] = field end
  end
  if #missing == 0 then return end
  for at, text in ipairs(store.call('HMGET', KEYS[1], unpack(missing))) do
    texts[missing[at]] = text
  end
end

-- A field's text, or false.
function store.get(field)
  local text, record = texts[field], tables[field]
  if text ~= nil then return text end
  if record then
    -- A wait's id is in its field's name, and is not stored again.
    local id = record.id
    record.id = nil
    text = cjson.encode(record)
    record.id = id
  else
    text = store.call('HGET', KEYS[1], field)
  end
  texts[field] = text
  return text
end

-- A field as a table, or false. `read(text, subject)` makes the table, once in a script.
function store.record(field, read, subject)
  if tables[field] == nil then tables[field] = read(store.get(field), subject) or false end
  return tables[field]
end

-- Forgets the field's stored text, so that `get` encodes its table instead. This does not count as a change.
function store.replace_text(field)
  texts[field] = nil
end

-- Stores a text or a table, or with false removes the field. A table is encoded when its text is needed.
function store.put(field, value)
  if type(value) == 'table' then
    texts[field], tables[field] = nil, value
  else
    texts[field], tables[field] = value, nil
    if not value then tables[field] = false end
  end
  changed[field], store.is_changed = true, true
end

local function change_member(set, member, score)
  local members = pending[set]
  if not members then
    members = {}
    pending[set] = members
  end
  members[member], store.is_changed = score, true
end

function store.add(set, member, score)
  change_member(set, member, score and store.digits(score) or '0')
end

function store.remove(set, member)
  change_member(set, member, false)
end

local function flush(set)
  local members, added, removed = pending[set], {}, {}
  pending[set] = nil
  if not store.before_first_write then return end
  for member, score in pairs(members) do
    if score then
      added[#added + 1] = score
      added[#added + 1] = member
    else
      removed[#removed + 1] = member
    end
  end
  write_all('ZADD', store.key[set], added)
  write_all('ZREM', store.key[set], removed)
end

-- Runs a command that reads a sorted set, once the set has this script's changes.
function store.query(command, set, ...)
  if pending[set] then flush(set) end
  return store.call(command, store.key[set], ...)
end

-- The members of a set that are due by `time`, soonest first.
function store.due(set, time, limit)
  return store.query('ZRANGEBYSCORE', set, '-inf', store.digits(time), 'LIMIT', '0', store.digits(limit))
end

-- The score at a rank, such as '0' or '-1', or nil if the set is empty.
function store.score_at(set, rank)
  local score = store.query('ZRANGE', set, rank, rank, 'WITHSCORES')[2]
  return score and tonumber(score)
end

function store.commit()
  local written, removed = {}, {}
  for field in pairs(changed) do
    local text = store.get(field)
    if text then
      written[#written + 1] = field
      written[#written + 1] = text
    else
      removed[#removed + 1] = field
    end
  end
  write_all('HSET', KEYS[1], written)
  write_all('HDEL', KEYS[1], removed)
  for set in pairs(pending) do
    flush(set)
  end
end

return store
