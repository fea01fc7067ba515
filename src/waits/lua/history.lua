-- A wait's history. While a wait has only been parked, decided, started and done, its history is derived from its
-- times, and no entries are stored. From its first other event on, each entry is a record of its own, and
-- `wait.logged` counts them.
local queue = require('queue')
local record = require('record')
local shape = require('shape')
local store = require('store')

-- How many of the latest entries are kept. The first entry is kept too.
local KEPT = 99

local history = {}

local function field(wait, number)
  return string.format('h:%s%d', wait.id, number)
end

-- The details of an entry that says what a wait began to listen for.
function history.listening(addresses, deadline)
  return { deadline = deadline, address = #addresses == 1 and addresses[1].name or nil }
end

local function derive(wait)
  local entries = {}
  local function add(event, at, entry)
    entry.event, entry.at = event, math.max(at, wait.parkedAt)
    entries[#entries + 1] = cjson.encode(entry)
  end
  add('parked', wait.parkedAt, history.listening(wait.addresses, wait.deadline))
  for _, address in ipairs(record.heard(wait)) do
    add('heard', address.at, { address = address.name, by = address.by })
  end
  for _, at in ipairs(wait.heardAt or {}) do
    add('heard', at, {})
  end
  if wait.cause == 'timeout' then add('timed_out', wait.deadline, {}) end
  if wait.startedAt then add('started', wait.startedAt, { attempt = 1 }) end
  if wait.status == 'done' then add('done', wait.endedAt or 0, { attempt = 1 }) end
  if wait.erased then add('erased', wait.erased.at or 0, { by = wait.erased.by, reason = wait.erased.reason }) end
  return entries
end

-- The fields of the entries that are kept.
local function fields(wait)
  local kept = { wait.logged > 0 and field(wait, 1) or nil }
  for number = math.max(2, wait.logged - KEPT + 1), wait.logged do
    kept[#kept + 1] = field(wait, number)
  end
  queue.spend(#kept / 4)
  return kept
end

local function append(wait, text)
  wait.logged = wait.logged + 1
  store.put(field(wait, wait.logged), text)
  if wait.logged - KEPT > 1 then store.put(field(wait, wait.logged - KEPT), false) end
end

-- Records an event. Call it before changing the wait: the entries so far may have to be derived from the wait as it is.
function history.note(wait, event, details)
  if not wait.logged then
    local entries = derive(wait)
    wait.logged, wait.heardAt = 0, nil
    for _, text in ipairs(entries) do
      append(wait, text)
    end
    queue.spend(#entries / 2)
  end
  local entry = details or {}
  entry.event, entry.at = event, entry.at or queue.now
  append(wait, cjson.encode(entry))
  record.save(wait)
end

-- The JSON of each entry, oldest first.
function history.read(wait)
  if not wait.logged then return derive(wait) end
  local entries = fields(wait)
  store.prefetch(entries)
  for at, name in ipairs(entries) do
    entries[at] = store.get(name) or ''
  end
  return entries
end

-- For `erase`: removes all but the event, the time and the attempt from each entry. Call it before the wait loses its
-- addresses, from which the times of its signals are read.
function history.strip(wait)
  if not wait.logged then
    for at, address in ipairs(record.heard(wait)) do
      wait.heardAt = wait.heardAt or {}
      wait.heardAt[at] = address.at
    end
    return
  end
  local names = fields(wait)
  store.prefetch(names)
  for _, name in ipairs(names) do
    local text = store.get(name)
    local entry = shape.decode(text, {}, {})
    queue.spend(text and #text / 4096 or 0)
    store.put(name, entry and cjson.encode({ event = entry.event, at = entry.at, attempt = entry.attempt }) or false)
  end
end

function history.remove(wait)
  for _, name in ipairs(wait.logged and fields(wait) or {}) do
    store.put(name, false)
  end
end

return history
