-- Takes waits off their addresses, and drops the signals that no wait needs any more.
local index = require('index')
local queue = require('queue')
local signals = require('signals')
local store = require('store')

local signal_cleanup = {}

-- A signal is needed while its round has a wait that has heard it, or that its fan-out has yet to reach.
local function is_needed(digest, signal)
  return index.has_any(index.in_time(digest, signal.round, signal.at))
end

local function drop_data(digest, signal)
  if signal.size then store.put('d:' .. index.round_name(digest, signal.round), false) end
  if signal.cursor then store.remove('chores', 'o' .. index.round_name(digest, signal.round)) end
end

-- A newer signal is about to become the address's latest. The former one gets a record of its own, if it is needed.
function signal_cleanup.supersede(digest, former)
  if former.seq and is_needed(digest, former) then
    store.put('g:' .. index.round_name(digest, former.round), former)
  else
    drop_data(digest, former)
  end
end

-- Drops a round's signal if no wait needs it, and then the address's record if no wait is left on the address. A signal
-- that is still remembered is kept, and a chore calls this again when it expires.
function signal_cleanup.tidy(digest, round)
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

-- Removes the wait's index entry on the address, and drops whatever only that entry kept stored.
function signal_cleanup.leave(wait, address)
  -- Format 1 finds an address's latest signal through the index, so it is read before the entry goes.
  if address.round > 0 then signals.latest(address.digest) end
  store.remove('index', index.address_entry(wait, address))
  if address.round > 0 then signal_cleanup.tidy(address.digest, address.round) end
end

-- Takes the wait off the address for good. It also deletes the data of a signal that was sent to this wait alone.
function signal_cleanup.discard(wait, address)
  -- While a signal that the wait heard is remembered, the wait's id must stay taken, or a repeated park would run it
  -- again at once.
  local signal = address.seq and signals.of_round(address.digest, address.round)
  if signal and signal.expiry then wait.duplicateUntil = math.max(wait.duplicateUntil or 0, signal.expiry) end
  if address.round == 0 and address.size then store.put(signals.data_field(wait, address), false) end
  -- A signal that was sent to this wait alone lost its index entry when its cycle ended. The wait may since have an
  -- equal entry for a later cycle on the same address, which must stay.
  if not (address.past and address.round == 0) then signal_cleanup.leave(wait, address) end
end

-- For `erase`: forgets the address's remembered signal, unless another wait needs it. If an erased wait had the address
-- as a veto, only the signal's contents are deleted, and it still vetoes later waits. `is_total`, which is set when the
-- address itself is erased, forgets such a veto too.
function signal_cleanup.forget(digest, is_veto, is_total)
  local is_stored, signal = store.get('a:' .. digest), signals.remembered(digest)
  if not signal then
    if not is_stored then return end
    -- An expired signal keeps its data until a worker comes. One of format 1 is dropped as its address is converted.
    local latest = signals.latest(digest)
    store.put('a:' .. digest, latest)
    return latest and signal_cleanup.tidy(digest, latest.round)
  end
  signal.veto = signal.veto or is_veto or nil
  if not is_needed(digest, signal) then
    drop_data(digest, signal)
    signal.size, signal.by, signal.seal, signal.format1, signal.cursor, signal.erased = nil, nil, nil, nil, nil, true
    if is_total or not signal.veto then signal.expiry = nil end
  end
  signals.save(digest, signal)
  signal_cleanup.tidy(digest, signal.round)
end

return signal_cleanup
