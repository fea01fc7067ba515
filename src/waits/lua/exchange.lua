-- A worker's one script: it reports on the waits that the worker holds, does upkeep, and claims more.
-- ARGV: the format, the lease for new claims, its length, how many to claim, the worker's exposure, the most attempts,
--       retention, the leases that the worker holds; then for each report its kind, id, lease and two operands
-- Reply: "exchanged <more is due: 0|1> <numbers of the refused reports> <ids that died>", then the claimed rows
local lease, lease_ms, capacity, exposure = ARGV[2], tonumber(ARGV[3]), tonumber(ARGV[4]), tonumber(ARGV[5])
local max_attempts, retention, held = tonumber(ARGV[6]), tonumber(ARGV[7]), ARGV[8]
local FIRST_REPORT = 9

if answered then
  local head, ids = string.match(answered, '^(.*)\n(.*)$')
  local reply = { head }
  for id in string.gmatch(ids, '%x+') do
    local wait = load(id)
    if wait and wait.status == 'running' and wait.lease == lease then append_row(reply, wait) end
  end
  return reply
end
proceed_even_if_full()

local function fail(wait, status, due, error)
  redis.call('HSET', records, 'e:' .. wait.id, error)
  move(wait, status, due)
end

local reports = {
  renew = function(wait)
    redis.call('ZADD', sets.running, now + lease_ms, wait.id)
  end,
  retry = function(wait, delay, error)
    fail(wait, 'ready', now + tonumber(delay), error)
  end,
  dead = function(wait, _, error)
    fail(wait, 'dead', now, error)
  end,
  done = function(wait, result, error)
    if result ~= '' then redis.call('HSET', records, 'r:' .. wait.id, result) end
    if error ~= '' then
      redis.call('HSET', records, 'e:' .. wait.id, error)
    elseif wait.attempt > 1 then
      redis.call('HDEL', records, 'e:' .. wait.id)
    end
    close(wait, 'done', retention)
  end,
  defer = function(wait, timeout, target)
    redis.call('ZREM', index, session_entry(wait))
    redis.call('HDEL', records, 'e:' .. wait.id)
    leave_round(wait)
    wait.address, wait.listening = string.match(target, '^(%x+) (.*)$')
    wait.cycle, wait.deadline = wait.cycle + 1, now + tonumber(timeout)
    listen(wait)
  end,
}

-- Reports come before upkeep: a lease that has run out still counts if no worker has noticed.
local refused = {}
for at = FIRST_REPORT, #ARGV, 5 do
  local wait = load(ARGV[at + 1])
  if wait and wait.status == 'running' and wait.lease == ARGV[at + 2] then
    reports[ARGV[at]](wait, ARGV[at + 3], ARGV[at + 4])
  else
    refused[#refused + 1] = string.format('%d', (at - FIRST_REPORT) / 5)
  end
end

-- An exchange that an outage held up must not take from its own worker a wait that is still being handled.
local died = {}
local had_upkeep, has_more = do_upkeep(function(wait)
  if string.find(held, wait.lease, 1, true) then return reports.renew(wait) end
  local is_final = wait.attempt >= max_attempts
  if is_final then died[#died + 1] = wait.id end
  wait.lost = '1'
  fail(wait, is_final and 'dead' or 'ready', now, '"lease_lost"')
end)

-- Exposure is 1 for a wait that has lost a lease, and 2 if this is also its final attempt. A worker's is that of its
-- worst wait. They may add up to 2: so one that kills its process never takes another suspect's last attempt along.
local reply, claimed, bytes = { '' }, {}, 0
local due = capacity > 0 and redis.call('ZRANGEBYSCORE', sets.ready, '-inf', now, 'LIMIT', 0, capacity + 16) or {}
for _, id in ipairs(due) do
  if #claimed == capacity or bytes > REPLY_BYTES then
    has_more = has_more or #claimed < capacity
    break
  end
  local wait = load(id, 'ready')
  local own = wait.lost == '0' and 0 or (wait.attempt + 1 >= max_attempts and 2 or 1)
  if own + exposure > 2 then
    -- To the back of the line, so that it holds up no other.
    redis.call('ZADD', sets.ready, now, id)
  else
    exposure, wait.attempt, wait.lease = math.max(exposure, own), wait.attempt + 1, lease
    move(wait, 'running', now + lease_ms)
    claimed[#claimed + 1] = id
    bytes = bytes + append_row(reply, wait)
  end
end

reply[1] = string.format('exchanged %d %s %s', has_more and 1 or 0, table.concat(refused, ','), table.concat(died, ','))
-- An idle poll leaves nothing behind.
if #ARGV >= FIRST_REPORT or had_upkeep or #due > 0 then answer(reply[1] .. '\n' .. table.concat(claimed, ' ')) end
return reply
