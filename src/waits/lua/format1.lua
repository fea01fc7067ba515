-- Reads the records of format 1 as those of format 2. Both formats have the same keys, fields and index entries, so a
-- record is converted when it is first touched, and stored in its new form when it first changes.
local index = require('index')
local queue = require('queue')
local store = require('store')

local WAIT = '^(%l+) (%x+) (%x+) (%d+) (%d+) (%d+) (%d+) (%d+) (%S+) (%S+) ([01]) (%S+) (.*)$'
-- A signal's number is its time less this, which keeps the signals in order and before any of format 2.
local SEQ_OFFSET = 1e13
-- No true number has this many digits, and Lua 5.4 refuses to format one that is beyond 64 bits.
local TOO_LONG = string.rep('%d', 17)

local format1 = {}

local function unless_dash(word)
  return word ~= '-' and word or nil
end

-- The record of a closed round, "<closedAt> <cursor>". Its data stays as it is, "<seal> <data>". A finished fan-out
-- kept its last cursor, which is harmless: only the round's chore resumes one.
function format1.signal(text, name)
  local at, cursor = string.match(text, '^(%d+) (%x*)$')
  if not at or string.find(at, TOO_LONG) then return nil end
  return {
    round = select(2, index.split_round_name(name)),
    seq = tonumber(at) - SEQ_OFFSET,
    at = tonumber(at),
    size = store.call('HSTRLEN', store.key.records, 'd:' .. name),
    cursor = cursor ~= '' and cursor or nil,
    format1 = true,
  }
end

-- Format 1 did not store which round is open. It is the last that has a wait, or the first after it that is not closed.
local function open_round(digest)
  local start = 'a' .. digest
  local last = store.query('ZREVRANGEBYLEX', 'index', '(' .. start .. '~', '(' .. start, 'LIMIT', '0', '1')[1]
  local round = math.max(last and tonumber(string.sub(last, #start + 1, #start + 10)) or 1, 1)
  while store.get('g:' .. index.round_name(digest, round)) do
    round = round + 1
  end
  return round
end

local function convert_address(text, digest)
  local remembered, expiry = string.match(text or '', '^(%d+) (%d+)$')
  if remembered and string.find(text, TOO_LONG) then
    remembered, expiry = nil, nil
  end
  remembered, expiry = tonumber(remembered or '0'), tonumber(expiry or '0')
  local round = expiry > queue.now and remembered or open_round(digest) - 1
  -- An expired signal that no wait has heard.
  local expired = index.round_name(digest, remembered)
  if remembered > 0 and remembered ~= round and not index.has_any('(a' .. expired, '(a' .. expired .. '~') then
    store.put('g:' .. expired, false)
    store.put('d:' .. expired, false)
  end
  if round == 0 then
    if text then store.put('a:' .. digest, false) end
    return nil
  end

  local name = index.round_name(digest, round)
  local signal = format1.signal(store.get('g:' .. name) or '', name) or { round = round }
  signal.expiry = remembered == round and expiry or nil
  store.put('g:' .. name, false)
  store.put('a:' .. digest, signal)
  return signal
end

-- Gives the address its record of format 2, if it has had a signal. `text` is "<round> <expiry>" if one is remembered.
-- The conversion is stored only beside a real change, so that a call which is refused or does nothing upgrades nothing.
function format1.latest_signal(text, digest)
  local was_changed = store.is_changed
  local signal = convert_address(text, digest)
  store.is_changed = was_changed
  return signal
end

function format1.wait(text)
  local status, session, digest, round, deadline, parked_at, cycle, attempt, cause, lease, lost, seal, name =
    string.match(text, WAIT)
  if not status or string.find(table.concat({ round, deadline, parked_at, cycle, attempt }, ' '), TOO_LONG) then
    return nil
  end
  local address = { name = name, digest = digest, round = tonumber(round) }
  local signal = cause == 'signal' and require('signals').of_round(digest, address.round)
  if signal then
    address.seq, address.at, address.size, address.format1 = signal.seq, signal.at, signal.size, true
  end
  return {
    status = status,
    session = session,
    addresses = { address },
    seal = unless_dash(seal),
    parkedAt = tonumber(parked_at),
    deadline = tonumber(deadline),
    cycle = tonumber(cycle),
    attempt = tonumber(attempt),
    cause = unless_dash(cause),
    lease = status == 'running' and lease or nil,
    lostLeases = lost == '1' and 1 or nil,
    -- Its history begins with its next event.
    logged = 0,
  }
end

-- Format 1 scored a closed wait by when it is removed, which is a positive number, and gave it no chore.
format1.CLOSED_FROM = '0'

return format1
