-- Addresses and their signals.
--
-- A round is the waits that listen on an address between two of its signals. A signal closes the open round in one
-- write, which fixes what each wait in it will hear. Bringing those waits up to date can then take many scripts. Rounds
-- are numbered from 1. Round 0 never closes: it holds waits that no longer listen, so that they can be listed.
--
-- A signal is "remembered" until its `expiry`: a wait that begins to listen before then hears it at once.
--
-- An address's record is its latest signal. Once that signal is dropped, only its `round` is left. An earlier signal
-- that a wait still needs has a record of its own.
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

-- The field that holds the data of the signal that the wait heard on this address. A signal that was sent to this wait
-- alone closed no round, so its field is named after the wait.
function signals.data_field(wait, address)
  if address.round == 0 then return 'd:' .. index.round_name(wait.id, address.seq) end
  return 'd:' .. index.round_name(address.digest, address.round)
end

-- Closes the address's open round with this signal.
function signals.close_round(digest, signal, data)
  local former = signals.latest(digest)
  signal.round = signals.open_round(digest)
  if former then require('signal_cleanup').supersede(digest, former) end
  store.put('a:' .. digest, signal)
  if data then store.put('d:' .. index.round_name(digest, signal.round), data) end
end

function signals.join(wait, address)
  store.add('index', index.address_entry(wait, address))
end

return signals
