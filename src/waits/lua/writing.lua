-- The operations of callers that write. `ARGV[texts + n]` is the running operation's text number n.
local texts = 1

-- Texts: the body, and the record
-- Result: "parked" or "duplicate" and the status; "conflict" and the id that has the key; or "quota" and a count
function operations.park(id, session, key, slots, need, timeout_ms, deadline, quota)
  local fields = { 'w:' .. id, 't:' .. id, field_of('a:', match(slots, '%x+') or '') }
  for at, text in ipairs(redis.call('HMGET', RECORDS, unpack(fields))) do
    if cached[fields[at]] == nil then cached[fields[at]] = text end
  end
  local existing = (waits[id] or cached[fields[1]]) and load(id)
  local status = existing and existing.status or cached[fields[2]]
  if status then return 'duplicate ' .. match(status, '%l*') end

  local holder = entries_between('k' .. key, '', '~', '1')[1]
  if holder and read(sub(holder, -32)) then return 'conflict ' .. sub(holder, -32) end
  if quota then
    local prefix = 'u' .. session
    local count =
      redis.call('ZLEXCOUNT', index_under(prefix), format('[%s%013d', prefix, now + 1), '(' .. prefix .. 'z')
    if count >= quota then return 'quota ' .. digits(count + 1) end
  end

  deadline = deadline or now + timeout_ms
  local seq = next_seq()
  local wait = {
    id = id,
    text = false,
    status = 'waiting',
    version = '1',
    born = seq,
    listened = seq,
    parked_at = digits(now),
    deadline = format('%013d', deadline),
    missing = need,
    attempt = '0',
    cause = '',
    flags = '',
    taken_until = '0',
    lease = '',
    session = session,
    key = key,
    slots = slots,
    log = 'p0 ',
    record = ARGV[texts + 2],
  }
  waits[id], changed_waits[id], budget = wait, wait, budget - 1 - #slots / 128
  put('b:' .. id, ARGV[texts + 1])
  index_all(wait, true)
  place(wait, deadline)
  hear_all(wait, early_signal, now)
  return 'parked ' .. wait.status
end

local function new_signal(retain_ms, note, data)
  local name = next_seq()
  local stamp = format(' %s %d %d %s %s', name, now, #data, name, note)
  return { expiry = retain_ms > 0 and now + retain_ms or 0, mark = 'n', stamp = stamp, name = name }
end

-- A signal for every wait on an address. Text: its data, or nothing
-- Result: "duplicate"; or how many waits heard it, and the signal's name if a fan-out is left
function operations.signal(address, retain_ms, note)
  local field, data, listening = field_of('a:', address), ARGV[texts + 1], format('-%013d~', now)
  local former = decode_signal(get(field))
  -- A remembered signal stands, since every wait on its address has heard it. But an erased one is only a veto, so
  -- waits may be listening for a new one.
  if former and former.expiry > now then
    local is_awaited = former.mark == 'e' and entries_between(address_prefix(address), listening, '.', '1')[1]
    if not is_awaited then return retain_ms > 0 and 'duplicate' or '0' end
  end

  local signal, heard = new_signal(retain_ms, note, data), 0
  local cursor = each_listener(address, listening, function(id)
    local wait = load(id)
    if wait and hear(wait, address, signal, now) then heard = heard + 1 end
  end)
  if retain_ms > 0 or former then put(field, retain_ms > 0 and encode_signal(signal)) end
  if former then release(address, former.stamp) end
  if data ~= '' and (heard > 0 or cursor or retain_ms > 0) then put('d:' .. signal.name, data) end
  if cursor then
    put(field_of('o:', address), fan_outs_on(address) .. cursor .. ' ' .. encode_signal(signal) .. '\n')
    queue.fanOuts = queue.fanOuts + 1
    schedule('s' .. address, now)
    return digits(heard) .. ' ' .. signal.name
  end
  if heard == 0 and retain_ms > 0 then schedule(field_of('e', address) .. signal.name, signal.expiry) end
  return digits(heard)
end

-- Does a batch of a fan-out. Result: as for `signal`
function operations.fan_out(address, name)
  continue_fan_out(address)
  local prefix = address_prefix(address)
  local holders =
    redis.call('ZLEXCOUNT', index_under(prefix), '(' .. prefix .. name .. ':', '(' .. prefix .. name .. ';')
  return digits(holders) .. (is_fanning_out(address, name) and ' ' .. name or '')
end

-- A signal for one wait. Text and result: as for `signal`
function operations.signal_one(address, id, note)
  local wait, data = load(id), ARGV[texts + 1]
  if not (wait and tonumber(wait.deadline) > now and open_slot(wait, address)) then
    return wait and find(wait.slots, address .. ' ', 1, true) and 'duplicate' or '0'
  end
  local signal = new_signal(0, note, data)
  hear(wait, address, signal, now)
  if data ~= '' then put('d:' .. signal.name, data) end
  return '1'
end

-- Stores what a rule has made of a wait, if the wait is still as the rule saw it, and the time is before `valid_until`.
-- `due` is given if the wait moves. `offers` is given if it begins to listen, and has the stamps of the votes that it
-- keeps, by address. `forgets` has the arguments for `forget`. Text: the new wait, or nothing to check the guards alone
-- Result: "stored"; or "overtaken" and the wait's row, if there is one
function operations.commit(id, guard, valid_until, due, offers, forgets)
  local old = load(id)
  if (old and old.born .. '.' .. old.version or '') ~= guard or valid_until and now >= valid_until then
    return 'overtaken' .. (old and give_row(old, 'state') or '')
  end
  local wait = decode(id, ARGV[texts + 1])
  if not wait then return 'stored' end
  waits[id] = wait
  change(wait)
  index_all(old, false)
  index_all(wait, true)
  if due then
    set_score(set_of(old), id, false)
    place(wait, due)
  end
  if offers then
    wait.listened = next_seq()
    hear_all(wait, function(_, address, role)
      return offers[address] and decode_signal('0 n' .. offers[address]) or early_signal(wait, address, role)
    end, now)
  end
  if old.slots ~= wait.slots then release_slots(old.slots) end
  for _, arguments in ipairs(forgets) do
    forget(arguments[1], arguments[2])
  end
  if find(wait.flags, 'e', 1, true) then
    put('b:' .. id, false)
    put('r:' .. id, false)
  end
  -- A worker that sees this count change renews its leases, and so learns which wait was interrupted.
  if find(wait.flags, 'i', 1, true) and not find(old.flags, 'i', 1, true) then
    queue.interrupts = queue.interrupts + 1
  end
  return 'stored'
end

function operations.forget(address)
  forget(address, 'all')
  return ''
end

-- Result: 1 if that changed anything
function operations.pause(paused)
  if queue.paused == paused then return '0' end
  queue.paused, is_changed = paused, true
  is_any_due = is_any_due or paused == 0
  return '1'
end

-- Result: how many chores it did, and how many fan-outs are unfinished
function operations.tidy()
  return digits(do_chores(256)) .. ' ' .. digits(queue.fanOuts)
end

-- One batch of a migration, if no other process has stored that batch first. Texts: the waits that `ids` name
-- Result: "stored" or "overtaken"
function operations.upgrade(from, to, commands, ids)
  if stored_format ~= from then return 'overtaken' end
  begin_writing()
  for _, command in ipairs(commands) do
    redis.call(command[1], KEY[command[2]], unpack(command[3]))
  end
  for at, id in ipairs(ids) do
    put('w:' .. id, ARGV[texts + at])
    index_all(decode(id, ARGV[texts + at]), true)
  end
  put('format', to)
  return 'stored'
end
