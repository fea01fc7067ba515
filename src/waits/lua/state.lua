-- A wait's state: reading it, writing it, and its place in the status sets and the index.
local STATE = '^(%l+) (%x+) (%x+) (%d+) (%d+) (%d+) (%d+) (%d+) (%S+) (%S+) ([01]) (.*)$'
local NOWHERE = '00000000000000000000000000000000'

local function encode(wait)
  return string.format(
    '%s %s %s %d %d %d %d %d %s %s %s ',
    wait.status,
    wait.session,
    wait.address,
    wait.round,
    wait.deadline,
    wait.parked_at,
    wait.cycle,
    wait.attempt,
    wait.cause,
    wait.lease,
    wait.lost
  ) .. wait.listening
end

-- A stored number. One of more than 14 digits is unreadable: Lua 5.1 may round it, and 5.4 may refuse it as an integer.
local function whole(digits)
  return digits and #digits <= 14 and tonumber(digits) or nil
end

local function status_by_set(id)
  for status, set in pairs(sets) do
    if redis.call('ZSCORE', set, id) then return status end
  end
end

-- `found_in` is the set that the id came from, which is trusted over the record. An unreadable state reads as a blank
-- one, which moves like any other and fails verification.
local function load(id, found_in)
  local status, session, address, round, deadline, parked_at, cycle, attempt, cause, lease, lost, listening =
    string.match(redis.call('HGET', records, 's:' .. id) or '', STATE)
  status = found_in or (sets[status] and status) or status_by_set(id)
  return status
    and {
      id = id,
      status = status,
      session = session or NOWHERE,
      address = address or NOWHERE,
      round = whole(round) or 0,
      deadline = whole(deadline) or 0,
      parked_at = whole(parked_at) or 0,
      cycle = whole(cycle) or 1,
      attempt = whole(attempt) or 0,
      cause = cause or '-',
      lease = lease or '-',
      lost = lost or '0',
      listening = listening or '-',
    }
end

-- Saves the wait under a status. `due` is when something next happens to it.
local function move(wait, status, due)
  if wait.status then redis.call('ZREM', sets[wait.status], wait.id) end
  wait.status = status
  redis.call('HSET', records, 's:' .. wait.id, encode(wait))
  redis.call('ZADD', sets[status], due, wait.id)
end

local function sortable(ms)
  return string.format('%014d', ms)
end

local function round_name(address, round)
  return address .. string.format('%010d', round)
end

local function address_entry(wait)
  return 'a' .. round_name(wait.address, wait.round) .. sortable(wait.deadline) .. wait.id
end

-- A session's open waits sort by deadline, so that its quota is the size of a range. Its closed ones come after.
local function session_entry(wait)
  local is_closed = wait.status == 'done' or wait.status == 'cancelled'
  return 's' .. wait.session .. (is_closed and 'z' or sortable(wait.deadline)) .. wait.id
end

local function close(wait, status, retention)
  redis.call('ZREM', index, session_entry(wait))
  move(wait, status, now + retention)
  redis.call('ZADD', index, 0, session_entry(wait))
end

-- Appends a wait's six texts to a reply: id, state, body, signal, result, error. Gives their bulk.
local function append_row(reply, wait)
  local id = wait.id
  local signal = wait.cause == 'signal' and 'd:' .. round_name(wait.address, wait.round) or ''
  local texts, bytes = redis.call('HMGET', records, 'b:' .. id, signal, 'r:' .. id, 'e:' .. id), 0
  reply[#reply + 1] = id
  reply[#reply + 1] = encode(wait)
  for at = 1, 4 do
    reply[#reply + 1] = texts[at] or ''
    bytes = bytes + #reply[#reply]
  end
  return bytes
end

-- A reply takes no further row once it is this large.
local REPLY_BYTES = 2 ^ 22
