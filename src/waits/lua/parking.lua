-- Parks and signals. An operation is given its arguments, and gives its result as a line of words.
local operations = {}
-- `ARGV[texts + n]` is the running operation's text number n.
local texts = 1

-- Texts: the body, and the record
-- Result: "parked" or "duplicate" and the status; "conflict" and the id that has the key; or "quota" and a count;
--   or "evicts" and Redis's policy
function operations.park(id, session, key, slots, need, timeout_ms, deadline, quota, inboxes)
  if queue.evicts ~= '' and not request.allowsEviction then return 'evicts ' .. queue.evicts end
  local first = sub(slots, 2, 41)
  local found = redis.call('HMGET', RECORDS, 'w:' .. id, 't:' .. id, field_of('a:', first))
  local existing = (waits[id] or found[1]) and load(id)
  local status = existing and existing.status or texts_put['t:' .. id] or found[2]
  if status then return 'duplicate ' .. match(status, '%l*') end

  local holder = entries_between('k' .. key, '', '~', '1')[1]
  holder = holder and read(sub(holder, -32))
  if holder then return holder.id == id and 'duplicate ' .. holder.status or 'conflict ' .. holder.id end
  if quota then
    local prefix = 'u' .. session
    local count = redis.call('ZLEXCOUNT', index_under(prefix), '[' .. prefix .. sortable(now + 1), '(' .. prefix .. 'z')
    if count >= quota then return 'quota ' .. digits(count + 1) end
  end

  deadline = deadline or now + timeout_ms
  local wait = {
    id = id,
    text = false,
    status = 'waiting',
    version = '1',
    born = next_seq(),
    listened = '',
    parked_at = digits(now),
    deadline = sortable(deadline),
    missing = need,
    attempt = '0',
    cause = '',
    flags = '',
    taken_until = '0',
    lease = '',
    session = session,
    key = key,
    inboxes = inboxes,
    slots = slots,
    log = 'p0 ',
    record = ARGV[texts + 2],
  }
  waits[id], changed_waits[id], budget = wait, wait, budget - 1 - #slots / 128
  put('b:' .. id, ARGV[texts + 1])
  index_all(wait, true)
  place(wait, deadline)
  -- Most waits have one address, on which no signal has come.
  if #slots > 42 or found[3] or texts_put[field_of('a:', first)] then hear_all(wait, early_signal, now) end
  return 'parked ' .. wait.status
end

local function new_signal(retain_ms, note, data)
  local name = next_seq()
  local stamp = ' ' .. name .. ' ' .. digits(now) .. ' ' .. digits(#data) .. ' ' .. name .. ' ' .. note
  return { expiry = retain_ms > 0 and now + retain_ms or 0, mark = 'n', stamp = stamp, name = name }
end

-- A signal for every wait on an address. Text: its data, or nothing
-- Result: "duplicate"; or how many waits heard it, and the signal's name if a fan-out is left
function operations.signal(address, retain_ms, note)
  local field, data, listening = field_of('a:', address), ARGV[texts + 1], '-' .. sortable(now) .. '~'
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
