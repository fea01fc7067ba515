-- Addresses and their signals.
--
-- A round is the waits that listen on an address between two of its signals. A signal closes the open round in one
-- write, which fixes what each wait in it will hear. Bringing those waits up to date can then take many scripts.
-- Rounds are numbered from 1. Round 0 never closes: it holds waits that no longer listen, so that they can be listed.
--
-- An address's record is its latest signal. Once that signal is dropped, only its `round` is left. An earlier signal
-- that is still needed has a record of its own.
local index = require('index')
local queue = require('queue')
local shape = require('shape')
local store = require('store')

local SIGNAL = {
  round = 'number',
  seq = 'number',
  at = 'number',
  expiry = 'number',
  size = 'number',
  by = 'string',
  seal = 'string',
  cursor = 'string',
}

local signals = {}

local function decode(text)
  local signal = shape.decode(text, SIGNAL, { 'round' })
  return signal and (signal.at or not signal.seq) and signal or nil
end

local function read_latest(text, digest)
  return decode(text) or queue.state.upgradedAt and require('format1').latest_signal(text, digest)
end

local function read_earlier(text, name)
  return decode(text) or text and require('format1').signal(text, name)
end

function signals.latest(digest)
  return store.record('a:' .. digest, read_latest, digest)
end

function signals.open_round(digest)
  local latest = signals.latest(digest)
  return latest and latest.round + 1 or 1
end

-- The signal that a wait which begins to listen now would hear, if any.
function signals.remembered(digest)
  local latest = signals.latest(digest)
  return latest and latest.seq and (latest.expiry or 0) > queue.now and latest or nil
end

-- The signal that closed a round, if it is closed and the signal is still kept.
function signals.of_round(digest, round)
  local latest = round > 0 and signals.latest(digest)
  if not latest or round > latest.round then return nil end
  local name = index.round_name(digest, round)
  local signal = round == latest.round and latest or store.record('g:' .. name, read_earlier, name)
  return signal and signal.seq and signal or nil
end

function signals.save(digest, signal)
  local is_latest = signals.latest(digest) == signal
  store.put(is_latest and 'a:' .. digest or 'g:' .. index.round_name(digest, signal.round), signal)
end

-- Where the data of a signal is that a wait has heard. A signal for that wait alone belongs to no round.
function signals.data_field(wait, address)
  if address.round == 0 then return 'd:' .. index.round_name(wait.id, address.seq) end
  return 'd:' .. index.round_name(address.digest, address.round)
end

-- Whether a wait has heard the signal, or has yet to be told of it.
local function is_needed(digest, signal)
  return index.has_any(index.in_time(digest, signal.round, signal.at))
end

local function drop_data(digest, signal)
  if signal.size then store.put('d:' .. index.round_name(digest, signal.round), false) end
  if signal.cursor then store.remove('chores', 'o' .. index.round_name(digest, signal.round)) end
end

-- Closes the address's open round with this signal.
function signals.close_round(digest, signal, data)
  local former = signals.latest(digest)
  signal.round = signals.open_round(digest)
  if former and former.seq and is_needed(digest, former) then
    store.put('g:' .. index.round_name(digest, former.round), former)
  elseif former then
    drop_data(digest, former)
  end
  store.put('a:' .. digest, signal)
  if data then store.put('d:' .. index.round_name(digest, signal.round), data) end
end

-- Drops what nothing needs any more: a round's signal, and then the address's record. A signal that is only
-- remembered gets a chore, which comes back here when it expires.
function signals.tidy(digest, round)
  local latest, signal = signals.latest(digest), signals.of_round(digest, round)
  if not latest or signal and is_needed(digest, signal) then return end
  if signal and signal == signals.remembered(digest) then return queue.schedule('f' .. digest, signal.expiry) end
  if signal then
    drop_data(digest, signal)
    if signal ~= latest then
      store.put('g:' .. index.round_name(digest, round), false)
    else
      latest = { round = round }
      store.put('a:' .. digest, latest)
      store.remove('chores', 'f' .. digest)
    end
  end
  -- Rounds are numbered from 1 again only when no wait is left in any.
  if not latest.seq and not index.has_any('[a' .. index.round_name(digest, 1), '(a' .. digest .. '~') then
    store.put('a:' .. digest, false)
  end
end

function signals.join(wait, address)
  store.add('index', index.address_entry(wait, address))
end

function signals.leave(wait, address)
  -- Format 1 finds an address's latest signal through the index, so it is read before the entry goes.
  if address.round > 0 then signals.latest(address.digest) end
  store.remove('index', index.address_entry(wait, address))
  if address.round > 0 then signals.tidy(address.digest, address.round) end
end

-- Leaves the address for good, with the data of a signal that was for this wait alone.
function signals.discard(wait, address)
  -- Were its id to be free while a signal that it heard is remembered, a repeated park would run at once.
  local signal = address.seq and signals.of_round(address.digest, address.round)
  if signal and signal.expiry then wait.duplicateUntil = math.max(wait.duplicateUntil or 0, signal.expiry) end
  if address.round == 0 and address.size then store.put(signals.data_field(wait, address), false) end
  -- Such a signal has no entry after its cycle, and the same entry may by now stand for the wait's listening.
  if not (address.past and address.round == 0) then signals.leave(wait, address) end
end

-- Forgets the address's signal, unless a wait needs it. What an erased wait took as a veto stays in force without its
-- contents, unless `is_total`.
function signals.forget(digest, is_veto, is_total)
  local is_stored, signal = store.get('a:' .. digest), signals.remembered(digest)
  if not signal then
    if not is_stored then return end
    -- An expired signal keeps its data until a worker comes. One of format 1 is dropped as its address is converted.
    local latest = signals.latest(digest)
    store.put('a:' .. digest, latest)
    return latest and signals.tidy(digest, latest.round)
  end
  signal.veto = signal.veto or is_veto or nil
  if not is_needed(digest, signal) then
    drop_data(digest, signal)
    signal.size, signal.by, signal.seal, signal.format1, signal.cursor, signal.erased = nil, nil, nil, nil, nil, true
    if is_total or not signal.veto then signal.expiry = nil end
  end
  signals.save(digest, signal)
  signals.tidy(digest, signal.round)
end

return signals
