-- Decides a waiting wait: it becomes ready once it has heard enough signals or a veto, or when it times out.
--
-- A signal is stored before its waits are updated (see signals.lua), so a wait's record may lag behind. `decide.load`
-- has the wait hear what it has missed, so it makes no difference how far the signal's fan-out has come.
local queue = require('queue')
local record = require('record')
local signals = require('signals')
local status = require('status')

local MAX_SIGNALS = 32

local decide = {}

-- When the wait's cycle began. A signal that came before that counts as heard at this time.
local function cycle_start(wait)
  return wait.listenedAt or wait.parkedAt
end

-- Moves the addresses that the wait has not heard to round 0, so that no later signal counts it.
function decide.stop_listening(wait)
  for _, address in ipairs(wait.addresses) do
    if not address.seq and address.round > 0 then
      require('signal_cleanup').leave(wait, address)
      address.round, address.deadline = 0, nil
      signals.join(wait, address)
    end
  end
end

-- Keeps the wait to MAX_SIGNALS signals, by dropping the oldest of those on addresses that it no longer listens on.
local function drop_oldest_signals(wait)
  local heard = record.heard(wait)
  local excess = #heard - MAX_SIGNALS
  for _, address in ipairs(heard) do
    if excess > 0 and address.past then
      require('signal_cleanup').discard(wait, address)
      for at, other in ipairs(wait.addresses) do
        if other == address then table.remove(wait.addresses, at) end
      end
      excess = excess - 1
    end
  end
end

-- The wait hears a signal on one of its addresses. Gives whether that decided it.
function decide.hear(wait, address, signal)
  local heard_at = math.max(signal.at, cycle_start(wait))
  if wait.logged then
    require('history').note(wait, 'heard', { at = heard_at, address = address.name, by = signal.by })
  end
  address.seq, address.at, address.size, address.by = signal.seq, signal.at, signal.size, signal.by
  address.seal, address.format1, address.erased, address.earlier = signal.seal, signal.format1, signal.erased, nil
  if #wait.addresses > MAX_SIGNALS then drop_oldest_signals(wait) end
  record.save(wait)

  local votes = 0
  for _, other in ipairs(wait.addresses) do
    if record.counts(other) then votes = votes + 1 end
  end
  if not address.veto and votes < (wait.need or 1) then return false end
  wait.cause, wait.vetoed = 'signal', address.veto
  decide.stop_listening(wait)
  status.move(wait, 'ready', math.min(heard_at, queue.now))
  return true
end

-- Signals of format 1 from the same millisecond have the same number. Among those, a veto comes first.
local function came_first(a, b)
  if a.signal.seq ~= b.signal.seq then return a.signal.seq < b.signal.seq end
  if a.address.veto ~= b.address.veto then return a.address.veto == true end
  return a.position < b.position
end

-- Has a waiting wait hear the signals that came in time, in the order in which Redis received them.
function decide.catch_up(wait)
  if wait.status ~= 'waiting' then return end
  local arrivals = {}
  for position, address in ipairs(wait.addresses) do
    if not address.past and not record.counts(address) then
      -- A signal that listen.lua carried over from an earlier cycle is already copied into the address.
      local signal = address.seq and address or signals.of_round(address.digest, address.round)
      if signal and signal.at < (address.deadline or wait.deadline) then
        arrivals[#arrivals + 1] = { address = address, signal = signal, position = position }
      end
    end
  end
  if #arrivals > 1 then table.sort(arrivals, came_first) end
  for _, arrival in ipairs(arrivals) do
    if decide.hear(wait, arrival.address, arrival.signal) then return end
  end
end

-- The wait, once it has heard every signal that has come for it, or nil. A wait that is past its deadline stays
-- waiting, since only a worker's upkeep times it out.
function decide.load(id, found_in)
  local wait = record.read(id, found_in)
  if wait then decide.catch_up(wait) end
  return wait
end

-- Whether a signal or a new deadline can still make a difference.
function decide.is_undecided(wait)
  return wait.status == 'waiting' and wait.deadline > queue.now
end

function decide.time_out(wait)
  local at = math.max(wait.deadline, cycle_start(wait))
  wait.cause = 'timeout'
  decide.stop_listening(wait)
  status.move(wait, 'ready', math.min(at, queue.now), 'timed_out', { at = at })
end

-- Cancels a wait that is waiting, ready or dead.
function decide.cancel(wait, retention, details)
  decide.stop_listening(wait)
  status.close(wait, 'cancelled', retention, details)
end

return decide
