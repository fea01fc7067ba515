-- A round is the waits on one address between two of its signals. A signal closes it in one write, which fixes the
-- cause of every wait in it. Moving them to `ready` can then take many scripts.
local FAN_OUT_BATCH = 128

-- The round of the address's remembered signal, and whether that has not yet expired.
local function remembered(address)
  local round, expiry = string.match(redis.call('HGET', records, 'a:' .. address) or '', '^(%d+) (%d+)$')
  return whole(round) or 0, round ~= nil and tonumber(expiry) > now
end

local function open_round(address)
  local last = redis.call('ZREVRANGEBYLEX', index, '(a' .. address .. '~', '(a' .. address, 'LIMIT', 0, 1)[1]
  local round = math.max(last and tonumber(string.sub(last, 34, 43)) or 1, 1)
  while redis.call('HEXISTS', records, 'g:' .. round_name(address, round)) == 1 do
    round = round + 1
  end
  return round
end

-- When the round was closed, and how far its fan-out has come.
local function closing_of(name)
  local at, cursor = string.match(redis.call('HGET', records, 'g:' .. name) or '', '^(%d+) (%x*)$')
  return whole(at), cursor
end

-- A round's signal lasts while it is remembered, or while any wait is in the round.
local function drop_if_unused(address, round)
  local name = round_name(address, round)
  if remembered(address) == round or redis.call('ZLEXCOUNT', index, '(a' .. name, '(a' .. name .. '~') > 0 then
    return
  end
  redis.call('HDEL', records, 'g:' .. name, 'd:' .. name)
  redis.call('ZREM', chores, 'o' .. name)
end

local function leave_round(wait)
  redis.call('ZREM', index, address_entry(wait))
  drop_if_unused(wait.address, wait.round)
end

-- Has the wait listen on its address until its deadline.
local function listen(wait)
  local round, is_signalled = remembered(wait.address)
  wait.round, wait.cause = is_signalled and round or open_round(wait.address), is_signalled and 'signal' or '-'
  wait.attempt, wait.lost = 0, '0'
  move(wait, is_signalled and 'ready' or 'waiting', is_signalled and now or wait.deadline)
  redis.call('ZADD', index, 0, address_entry(wait), 0, session_entry(wait), 0, 'i' .. wait.id)
end

-- Where a round's waits begin that were still in time at `at`.
local function in_time(name, at)
  return '[a' .. name .. sortable(at + 1)
end

-- Releases a batch of a closed round. Gives how many entries it met, and whether more remain: a chore then finishes
-- them, should the caller die.
local function fan_out(name, at, cursor)
  local from = cursor == '' and in_time(name, at) or '(a' .. name .. cursor
  local entries = redis.call('ZRANGEBYLEX', index, from, '(a' .. name .. '~', 'LIMIT', 0, FAN_OUT_BATCH)
  for _, entry in ipairs(entries) do
    local wait = load(string.sub(entry, -32))
    if wait and wait.status == 'waiting' and address_entry(wait) == entry then
      wait.cause = 'signal'
      move(wait, 'ready', at)
    end
  end
  if #entries < FAN_OUT_BATCH then return #entries, false end
  redis.call('HSET', records, 'g:' .. name, string.format('%d %s', at, string.sub(entries[#entries], #name + 2)))
  redis.call('ZADD', chores, now, 'o' .. name)
  return #entries, true
end

local function continue_fan_out(name)
  local at, cursor = closing_of(name)
  if redis.call('ZREM', chores, 'o' .. name) == 0 or not at then return false end
  return select(2, fan_out(name, at, cursor))
end
