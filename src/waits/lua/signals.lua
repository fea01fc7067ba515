-- Signals, and how waits hear them.
--
-- A signal is "<expiry> <mark><stamp>". Its stamp is copied into each wait that hears it, and its data is stored once,
-- under its name. The mark is "v" if an erased wait had the address as a veto, "e" if only that fact is left of the
-- signal, and otherwise "n". `a:<digest>` is the signal that an address remembers.
--
-- A signal with more listeners than one run can update leaves a fan-out: a line of `o:<digest>`, which is a cursor and
-- the signal. `load` has a wait hear those first, so no outcome depends on how far a fan-out has come.
local function decode_signal(text)
  if not text then return nil end
  local expiry, mark, stamp = match(text, '^(%d+) (%l)( [^\t\n]*)$')
  local seq, at, size, name = match(stamp or '', STAMP)
  return seq
    and {
      expiry = tonumber(expiry),
      mark = mark,
      stamp = stamp,
      seq = tonumber(seq),
      at = tonumber(at),
      size = size,
      name = name,
    }
end

local function encode_signal(signal)
  return digits(signal.expiry) .. ' ' .. signal.mark .. signal.stamp
end

-- An address begins with 8 digits for its correlation id, which its records' names leave out.
local function field_of(kind, address)
  return kind .. sub(address, 9)
end

local function fan_outs_on(address)
  return queue.fanOuts > 0 and get(field_of('o:', address)) or ''
end

-- The role of the wait's slot that still listens on an address, and where that slot ends.
local function open_slot(wait, address)
  if wait.status ~= 'waiting' then return nil end
  local from, to = find(wait.slots, address .. '\t', 1, true)
  return from and sub(wait.slots, from - 1, from - 1), to
end

-- Gives whether the wait heard the signal. Its history says that it did so at `at`.
local function hear(wait, address, signal, at)
  local role, to = open_slot(wait, address)
  if not role then return false end
  local prefix, is_only = address_prefix(address), #wait.slots + #wait.inboxes == #address + 2
  set_entry(prefix, '-' .. wait.deadline .. wait.id, false)
  set_entry(prefix, signal.name .. ':' .. wait.id, true)
  wait.slots = sub(wait.slots, 1, to - 1) .. signal.stamp .. sub(wait.slots, to)
  if signal.expiry > (wait.taken_until == '0' and 0 or tonumber(wait.taken_until)) then
    wait.taken_until = digits(signal.expiry)
  end
  if role == 'o' then wait.missing = wait.missing == '1' and '0' or digits(max(wait.missing - 1, 0)) end
  change(wait, 'h', at, ':' .. signal.name)
  if role == 'u' or wait.missing == '0' then decide(wait, role == 'u' and 'v' or 's', at, is_only) end
  return true
end

-- The first release gave the signals of one millisecond the same number. Among those, a veto comes first.
local function came_first(a, b)
  if a.signal.seq ~= b.signal.seq then return a.signal.seq < b.signal.seq end
  if a.role ~= b.role then return a.role == 'u' end
  return a.position < b.position
end

-- Has the wait hear what `signal_for` gives for each of its open slots, in the order in which Redis received them.
local function hear_all(wait, signal_for, at)
  local arrivals = {}
  for role, address, stamp in gmatch(wait.slots, SLOT) do
    local signal = stamp == '' and signal_for(wait, address, role)
    if signal then
      arrivals[#arrivals + 1] = { role = role, address = address, signal = signal, position = #arrivals }
    end
  end
  if #arrivals > 1 then table.sort(arrivals, came_first) end
  for _, arrival in ipairs(arrivals) do
    local signal = arrival.signal
    -- A signal that a wait holds goes with the last such wait, and not when it expires.
    if hear(wait, arrival.address, signal, at or signal.at) and at then
      set_score('chores', field_of('e', arrival.address) .. signal.name, false)
    end
  end
end

local function signal_on_its_way(wait, address)
  local listened = tonumber(wait.listened) or tonumber(wait.born)
  for text in gmatch(fan_outs_on(address), '%S* ([^\n]*)\n') do
    local signal = decode_signal(text)
    if signal and signal.seq > listened and signal.at < tonumber(wait.deadline) then return signal end
  end
end

-- The wait, once it has heard every signal that has come for it, or false.
local function load(id)
  local wait = read(id)
  if wait and queue.fanOuts > 0 and wait.status == 'waiting' then hear_all(wait, signal_on_its_way) end
  return wait
end

-- A wait that is due in a set. The header is the truth, so one that is in the wrong set is put in its own.
local function due_wait(set, id)
  local wait = read(id)
  if wait and set_of(wait) == set then return load(id) end
  set_score(set, id, false)
  if wait and not redis.call('ZSCORE', fresh(set_of(wait)), id) then place(wait, now) end
end

-- The remembered signal that a wait hears as it begins to listen. An erased one counts only as a veto.
local function early_signal(wait, address, role)
  local signal = decode_signal(get(field_of('a:', address)))
  local is_in_time = signal and signal.expiry > now and min(signal.at, now) < tonumber(wait.deadline)
  return is_in_time and (role == 'u' or signal.mark ~= 'e') and signal
end

local function is_fanning_out(address, name)
  return find(fan_outs_on(address), ' n ' .. name .. ' ', 1, true)
end

local function is_held(address, name)
  return entries_between(address_prefix(address), name .. ':', name .. ';', '1')[1] or is_fanning_out(address, name)
end

-- Deletes a signal unless something holds it. One that is still remembered gets a chore for when it expires.
local function release(address, stamp)
  local _, _, size, name = match(stamp, STAMP)
  local remembered = decode_signal(get(field_of('a:', address)))
  local is_remembered = remembered and remembered.name == name
  if not name or size == '0' and not is_remembered or is_held(address, name) then return end
  if is_remembered and remembered.expiry > now then
    return schedule(field_of('e', address) .. name, remembered.expiry)
  end
  if size ~= '0' then put('d:' .. name, false) end
  if is_remembered then put(field_of('a:', address), false) end
end

-- Releases the signals of slots whose entries have been removed.
local function release_slots(slots)
  for _, address, stamp in gmatch(slots, SLOT) do
    if stamp ~= '' then release(address, stamp) end
  end
end

-- Calls `reach` for the address's listeners after `cursor`, within the budget. Gives the next cursor, if any remain.
local function each_listener(address, cursor, reach)
  local limit = math.floor(max(budget, 16))
  local entries = entries_between(address_prefix(address), cursor, '.', digits(limit + 1))
  for at, entry in ipairs(entries) do
    if at > limit or at > 16 and budget <= 0 then return sub(entries[at - 1], 18) end
    reach(sub(entry, -32))
  end
end

-- Does a batch of the oldest fan-out on an address. Its chore lets any process finish it.
local function continue_fan_out(address)
  local cursor, text, others = match(fan_outs_on(address), '^(%S*) ([^\n]*)\n(.*)$')
  if not cursor then return end
  cursor = each_listener(address, cursor, load)
  local lines = (cursor and cursor .. ' ' .. text .. '\n' or '') .. others
  put(field_of('o:', address), lines ~= '' and lines)
  if lines ~= '' then
    schedule('s' .. address, now)
  else
    set_score('chores', 's' .. address, false)
  end
  if cursor then return end
  queue.fanOuts = queue.fanOuts - 1
  release(address, match(text, '^%d* %l?(.*)$'))
end

-- upkeep.lua sets these, in a run that has upkeep to do.
local do_chores, pass_deadlines
