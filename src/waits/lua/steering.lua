-- The operations that write, and are not on the hot path.

-- Does a batch of a fan-out. Result: as for `signal`
function operations.fan_out(address, name)
  continue_fan_out(address)
  local prefix = address_prefix(address)
  local holders =
    redis.call('ZLEXCOUNT', index_under(prefix), '(' .. prefix .. name .. ':', '(' .. prefix .. name .. ';')
  return digits(holders) .. (is_fanning_out(address, name) and ' ' .. name or '')
end

-- A signal for one wait. It is a duplicate if a note on one of the addresses `rivals` begins with `sender`.
-- Text and result: as for `signal`
function operations.signal_one(address, id, note, rivals, sender)
  local wait, data = load(id), ARGV[texts + 1]
  if not (wait and tonumber(wait.deadline) > now and open_slot(wait, address)) then
    return wait and find(wait.slots, address .. ' ', 1, true) and 'duplicate' or '0'
  end
  for role, other, stamp in gmatch(wait.slots, SLOT) do
    if find(role, '%l') and find(rivals, other, 1, true) and find(stamp, sender, 1, true) then return 'duplicate' end
  end
  local signal = new_signal(0, note, data)
  hear(wait, address, signal, now)
  if data ~= '' then put('d:' .. signal.name, data) end
  return '1'
end

-- For `erase`: forgets an address's signal, unless a wait holds it. With the reach "veto" it goes on vetoing, without
-- its contents. The reach "all" forgets even that.
local function forget(address, reach)
  local field = field_of('a:', address)
  local signal = decode_signal(get(field))
  if not signal then return end
  if reach == 'veto' and signal.mark == 'n' then signal.mark = 'v' end
  if not is_held(address, signal.name) then
    put('d:' .. signal.name, false)
    if reach == 'all' or signal.mark == 'n' or signal.expiry <= now then return put(field, false) end
    signal.mark, signal.stamp = 'e', format(' %d %d 0 %s {"erased":true}', signal.seq, signal.at, signal.name)
  end
  put(field, encode_signal(signal))
end

-- Stores what a rule has made of a wait, if the wait is still as the rule saw it, and the time is before `valid_until`.
-- `due` is given if the wait moves. `offers` is given if it begins to listen, and has the stamps of the votes that it
-- keeps, by address. `forgets` has the arguments for `forget`. Text: the new wait, or nothing to check the guards alone
-- Result: "stored"; or "overtaken" and the wait's row, if there is one
function operations.commit(id, guard, valid_until, due, offers, forgets, notice_due)
  local old = load(id)
  if
    (old and digits(old.born + 0) .. '.' .. digits(old.version + 0) or '') ~= guard
    or valid_until and now >= valid_until
  then
    return 'overtaken' .. (old and give_row(old, 'state') or '')
  end
  local wait = decode(id, ARGV[texts + 1])
  if not wait then return 'stored' end
  waits[id] = wait
  change(wait)
  if due or old.slots ~= wait.slots or old.inboxes ~= wait.inboxes or old.flags ~= wait.flags then
    index_all(old, false)
    index_all(wait, true)
  end
  if due then
    set_score(set_of(old), id, false)
    place(wait, due)
  end
  expect_notices(wait, notice_due)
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
  return digits(do_chores and do_chores(256) or 0) .. ' ' .. digits(queue.fanOuts)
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
