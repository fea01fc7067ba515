-- Begins a cycle: the wait listens on a condition's addresses until its deadline.
local decide = require('decide')
local index = require('index')
local queue = require('queue')
local record = require('record')
local signals = require('signals')
local status = require('status')
local store = require('store')

local listen = {}

function listen.deadline_of(args)
  return args.deadline or queue.now + args.timeoutMs
end

-- Takes the wait off the addresses on which it heard nothing, and gives the others. Those keep their index entries,
-- which is what keeps their signals stored.
local function end_cycle(wait)
  local heard = {}
  for _, address in ipairs(wait.addresses) do
    if address.seq then
      address.deadline = address.deadline or wait.deadline
      heard[#heard + 1] = address
    else
      require('signal_cleanup').leave(wait, address)
    end
  end
  return heard
end

-- The remembered signal that the wait hears as soon as it listens on this address, if any. A signal whose contents were
-- erased counts only as a veto.
local function early_signal(address, deadline)
  local signal = signals.remembered(address.digest)
  local is_in_time = signal and math.min(signal.at, queue.now) < deadline
  return is_in_time and (address.veto or not signal.erased) and signal or nil
end

-- Finds a signal in `heard` that counts again on this address in the new cycle, and removes it from that list. With
-- `keeps_votes`, which is set after a timeout, that is the signal that counted in the last cycle. Otherwise it is
-- `early`, if the wait has already heard it: the wait must not list one signal twice.
local function take_heard(heard, address, keeps_votes, early)
  local found
  for at, former in ipairs(heard) do
    if former.digest == address.digest then
      if keeps_votes and record.counts(former) then return table.remove(heard, at) end
      if early and former.round == early.round then found = at end
    end
  end
  return found and table.remove(heard, found)
end

-- `condition` has `addresses`, perhaps `need` and `seal`, and `timeoutMs` or `deadline`.
function listen.begin(wait, condition)
  local heard, keeps_votes, addresses = end_cycle(wait), wait.cause == 'timeout', condition.addresses
  wait.deadline, wait.need, wait.seal = listen.deadline_of(condition), condition.need, condition.seal
  wait.addresses, wait.cause, wait.vetoed = addresses, nil, nil

  local has_early_signal = false
  for position, address in ipairs(addresses) do
    local early = early_signal(address, wait.deadline)
    local former = take_heard(heard, address, keeps_votes, early)
    if former then
      -- It is marked `earlier` only until `decide.catch_up`, below, hears it again in this cycle.
      former.veto, former.earlier, former.past = address.veto, true, nil
      addresses[position] = former
    else
      address.round = early and early.round or signals.open_round(address.digest)
      -- After a step back of Redis's clock, a signal that has come can seem to be later than the deadline.
      if early and early.at >= wait.deadline then address.deadline = early.at + 1 end
    end
    has_early_signal = has_early_signal or early or former
  end
  for _, address in ipairs(heard) do
    -- A signal that was sent to this wait alone is in round 0, and needs no index entry to stay stored.
    if address.round == 0 and not address.past then store.remove('index', index.address_entry(wait, address)) end
    address.earlier, address.past = true, true
  end
  for _, address in ipairs(addresses) do
    signals.join(wait, address)
  end
  for _, address in ipairs(heard) do
    addresses[#addresses + 1] = address
  end

  queue.spend(#addresses)
  status.move(wait, 'waiting', wait.deadline)
  index.join_session(wait)
  if has_early_signal then decide.catch_up(wait) end
end

return listen
