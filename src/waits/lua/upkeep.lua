-- What falls due with time. Workers do a bounded share of it in each exchange.
local UPKEEP_BATCH = 64

-- Calls `act` for each member that is due. Gives how many were.
local function for_due(set, act)
  local members = redis.call('ZRANGEBYSCORE', set, '-inf', now, 'LIMIT', 0, UPKEEP_BATCH)
  for _, member in ipairs(members) do
    act(member)
  end
  return #members
end

local function remove(wait)
  local id = wait.id
  redis.call('ZREM', sets[wait.status], id)
  redis.call('HDEL', records, 's:' .. id, 'b:' .. id, 'r:' .. id, 'e:' .. id)
  redis.call('ZREM', index, session_entry(wait), 'i' .. id)
  leave_round(wait)
end

-- Calls `on_lapse` for each wait whose lease has run out. Gives whether anything was due, and whether more is.
local function do_upkeep(on_lapse)
  local has_fanned_out, is_unfinished = false, false
  local busiest = math.max(
    for_due(sets.running, function(id)
      on_lapse(load(id, 'running'))
    end),
    for_due(sets.waiting, function(id)
      local wait = load(id, 'waiting')
      -- Its signal may have come in time, and the fan-out not reached it yet.
      local signalled_at = closing_of(round_name(wait.address, wait.round))
      wait.cause = signalled_at and signalled_at < wait.deadline and 'signal' or 'timeout'
      move(wait, 'ready', math.min(wait.deadline, now))
    end),
    for_due(chores, function(chore)
      local subject = string.sub(chore, 2)
      if string.sub(chore, 1, 1) == 'o' then
        is_unfinished = has_fanned_out or continue_fan_out(subject) or is_unfinished
        has_fanned_out = true
      else
        local round = remembered(subject)
        redis.call('ZREM', chores, chore)
        redis.call('HDEL', records, 'a:' .. subject)
        drop_if_unused(subject, round)
      end
    end),
    for_due(sets.done, function(id)
      remove(load(id, 'done'))
    end),
    for_due(sets.cancelled, function(id)
      remove(load(id, 'cancelled'))
    end)
  )
  return busiest > 0, busiest == UPKEEP_BATCH or is_unfinished
end
