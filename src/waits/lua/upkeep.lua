-- The work that falls due with time. Redis has no timers, so workers do it, and every other write does a few chores.

-- By the letter of a chore, the function that is given its subject.
local chores = { s = continue_fan_out }

-- Deletes a signal that has expired, and that no wait holds.
function chores.e(subject)
  local field, name = 'a:' .. sub(subject, 1, 32), sub(subject, 33)
  local signal = decode_signal(get(field))
  if not signal or signal.name ~= name then return end
  put(field, false)
  if signal.size ~= '0' then put('d:' .. name, false) end
end

-- Deletes the last claim of a worker that has gone.
function chores.l(worker)
  put('l:' .. worker, false)
end

-- Deletes a tombstone.
function chores.t(id)
  put('t:' .. id, false)
end

-- Removes closed waits whose retention has passed. While a signal that one of them heard is remembered, parking it
-- again would run it a second time. So until then a tombstone makes such a park a duplicate.
function chores.x(ids)
  local slots = {}
  for at = 1, #ids, 32 do
    local id = sub(ids, at, at + 31)
    local wait = read(id)
    local ending = wait and IS_CLOSED[wait.status] and -(redis.call('ZSCORE', KEY[wait.status], id) or -queue.ending)
    -- A short retention must not lose a notice, so that gets an hour.
    if
      ending
      and wait.inboxes ~= ''
      and ending / 1000 + 3600000 > now
      and redis.call('ZSCORE', fresh('notices'), id)
    then
      schedule('x' .. id, now + 10000)
    elseif ending then
      if wait.inboxes ~= '' then expect_notices(wait, false) end
      queue.removedEnding = math.floor(max(queue.removedEnding, ending))
      waits[id], changed_waits[id], slots[#slots + 1] = false, nil, wait.slots
      index_all(wait, false)
      set_score(wait.status, id, false)
      put('w:' .. id, false)
      put('b:' .. id, false)
      put('r:' .. id, false)
      if tonumber(wait.taken_until) > now then
        put('t:' .. id, wait.status)
        schedule('t' .. id, tonumber(wait.taken_until))
      end
    end
  end
  release_slots(concat(slots))
end

-- Does the chores that are due, until `units` are spent. Gives how many it did.
function do_chores(units)
  if queue.choresAt > now then return 0 end
  local done, budget_before = 0, budget
  budget = units
  for _, chore in ipairs(due_members('chores', units)) do
    if budget <= 0 then break end
    local act = chores[sub(chore, 1, 1)]
    set_score('chores', chore, false)
    if act then act(sub(chore, 2)) end
    done, budget = done + 1, budget - 1
  end
  queue.choresAt, budget = first_due('chores'), budget_before - (units - budget)
  save_queue()
  return done
end

-- After Redis's clock has stepped back, the waits that were due before the step are due again.
local function follow_clock()
  local is_finished = true
  for _, set in ipairs({ 'ready', 'timedOut' }) do
    local ids = redis.call('ZRANGEBYSCORE', fresh(set), '(' .. digits(now), digits(queue.dueUntil), 'LIMIT', '0', '512')
    for _, id in ipairs(ids) do
      set_score(set, id, digits(now))
    end
    is_finished = is_finished and #ids < 512
  end
  if is_finished then queue.dueUntil = 0 end
  save_queue()
end

-- Times waits out. Gives the id and version of each wait whose lease has run out, for the worker to apply the rules to.
function pass_deadlines()
  local lapsed = {}
  if queue.dueUntil > 0 then follow_clock() end
  for _, id in ipairs(due_members('running', 64)) do
    local wait = due_wait('running', id)
    if wait then lapsed[#lapsed + 1] = id .. ':' .. wait.version end
  end
  for at, id in ipairs(due_members('waiting', 128)) do
    if at > 16 and budget <= 0 then break end
    local wait = due_wait('waiting', id)
    if wait and wait.status == 'waiting' then
      change(wait, 't', tonumber(wait.deadline))
      decide(wait, 't', tonumber(wait.deadline))
    end
  end
  queue.upkeepAt = min(first_due('running'), first_due('waiting'))
  save_queue()
  return lapsed
end
