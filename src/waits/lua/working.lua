-- The operations of workers. Every other way in which an attempt ends is a rule in rules.rs.

-- When the worker whose claim this run carries will wake by itself, if it asks for messages.
local sleep_until = 0

-- The reply's texts. The first is kept for the results.
local reply, reply_bytes = { '' }, 0

local function give(text)
  reply[#reply + 1], reply_bytes = text or '', reply_bytes + (text and #text or 0)
end

-- Gives a wait as a row, which row.rs reads. `depth` is "state", "brief" for a small body too, or "whole" for the body,
-- the result, and each signal's name and data. If the data is over 4 MiB in all, the caller chooses which to fetch.
local function give_row(wait, depth)
  local id, count_before, fields, data_bytes = wait.id, #reply, {}, 0
  give(encode(wait))
  if depth == 'brief' and redis.call('HSTRLEN', RECORDS, 'b:' .. id) <= 16384 then give(get('b:' .. id)) end
  if depth == 'whole' then
    give(get('b:' .. id))
    give(wait.status == 'done' and get('r:' .. id))
    for _, _, stamp in gmatch(wait.slots, SLOT) do
      local _, _, size, name = match(stamp, STAMP)
      if name and size ~= '0' then
        fields[#fields + 1], data_bytes = name, data_bytes + size
      end
    end
    for at = 1, data_bytes <= 4194304 and #fields or 0 do
      give(fields[at])
      give(get('d:' .. fields[at]))
    end
  end
  return ' ' .. id .. ' ' .. digits(#reply - count_before)
end

-- For this long after Redis refused a message, sleepers poll as if they had no subscriber.
local function is_publish_refused()
  return queue.publishRefusedAt > 0 and queue.publishRefusedAt + 600000 > now
end

local function use_channel(channel)
  if get('channel') ~= channel then put('channel', channel) end
  is_changed = true
end

-- Gives the running wait that has this lease. Otherwise it gives "lost" if another worker may have taken the wait over,
-- and "stale" if the wait has lost no lease: then an earlier copy of this worker's report has ended the attempt.
local function leased(id, lease)
  local wait = read(id)
  if wait and wait.status == 'running' and wait.lease == lease then return wait end
  return nil, wait and find(wait.flags, 's', 1, true) and 'lost' or 'stale'
end

local function extend(wait, lease_ms)
  if not find(wait.flags, 'r', 1, true) then
    wait.flags = wait.flags .. 'r'
    index_run(wait, true)
  end
  place(wait, now + lease_ms)
  change(wait)
end

-- Result: "taken", "interrupted", "lost" or "stale"
function operations.renew(id, lease, lease_ms)
  local wait, refusal = leased(id, lease)
  if not wait then return refusal end
  extend(wait, lease_ms)
  return find(wait.flags, 'i', 1, true) and 'interrupted' or 'taken'
end

-- Text: the handler's result, or nothing. Result: "taken", "lost" or "stale"
function operations.done(id, lease)
  local wait, refusal = leased(id, lease)
  if not wait then return refusal end
  -- The queue may have become encrypted while a worker with no key ran the handler.
  local result = ARGV[texts + 1]
  local is_withheld = find(wait.flags, 'e', 1, true)
    or sub(stored_format, -10) == ' encrypted' and sub(result, 1, 1) ~= '~'
  if result ~= '' and not is_withheld then put('r:' .. id, result) end
  close(wait, 'done')
  return 'taken'
end

-- Claims up to `worker.capacity` waits. Gives their ids, their rows, and a letter for what it has left.
--
-- A suspect is a wait that has lost a lease, and so may be what crashed a process. Its risk is 1, or 2 on its last
-- attempt, and a worker holds two waits only if their risks add up to 2 at most. So no suspect takes another's last
-- attempt down with it.
local function take(worker, lease)
  local ids, rows, left, allowed = {}, {}, '', worker.riskAllowed
  local limit = worker.capacity + 16
  local due, reached =
    { ready = due_members('ready', limit), timedOut = due_members('timedOut', limit) }, { ready = 0, timedOut = 0 }
  local is_cut = #due.ready == limit or #due.timedOut == limit
  for _ = 1, #due.ready + #due.timedOut do
    if #ids == worker.capacity or #ids > 0 and (reply_bytes >= request.replyBytes or budget < -256) then
      return ids, rows, left .. 'm'
    end
    -- The waits that timed out take turns with the others.
    local set = (queue.turn == 1 or reached.ready == #due.ready) and reached.timedOut < #due.timedOut and 'timedOut'
      or 'ready'
    reached[set] = reached[set] + 1
    local id = due[set][reached[set]]
    local wait = due_wait(set, id)
    local risk = wait and find(wait.flags, 's', 1, true) and (wait.attempt + 1 >= worker.maxAttempts and 2 or 1) or 0
    if wait and (wait.cause == 'v' or wait.cause == 'r') and not worker.takesVetoes then
      close(wait, 'cancelled')
      if is_cut then left = left .. 'm' end
    elseif risk > allowed then
      -- It goes to the back of the line, so that it holds up no other.
      set_score(set, id, digits(now))
      left = left .. 's'
    elseif wait then
      set_score(set, id, false)
      wait.status, wait.lease, wait.attempt = 'running', lease, digits(wait.attempt + 1)
      place(wait, now + worker.leaseMs)
      change(wait, 's', now)
      ids[#ids + 1], rows[#rows + 1] = id, give_row(wait, 'whole')
      allowed, queue.turn = min(allowed, 2 - risk), set == 'ready' and 1 or 0
    end
  end
  return ids, rows, left
end

-- Gives the claim's number.
local function record_claim(worker, lease, ids)
  put('l:' .. worker.id, digits(worker.number) .. ' 0 ' .. lease .. ' ' .. concat(ids, ' '))
  schedule('l' .. worker.id, now + worker.leaseMs + 600000)
  return worker.number
end

-- Gives a worker the waits of a claim whose reply it never got. The link may be cutting that reply off for its size,
-- so after one repeat it gives only their states, and the worker hands them back.
local function repeat_claim(worker, lease, ids, is_withheld)
  local rows = {}
  for id in gmatch(ids, '%x+') do
    local wait = leased(id, lease)
    if wait then
      extend(wait, worker.leaseMs)
      rows[#rows + 1] = give_row(wait, is_withheld and 'state' or 'whole')
    end
  end
  return rows
end

-- Does the upkeep, and claims. `Claim` in worker/exchange.rs describes `worker`. `l:<worker>` has its last claim.
-- Result: the claim's number; letters; how long the worker may sleep; the queue's count of interrupts; the lapsed
--   leases; the rows. The letters are m: more is due, s: a suspect was passed over, w: the waits are withheld,
--   p: Redis refuses to publish, n: notices are due
function operations.claim(worker)
  local field, rows, left, lapsed, sleep_ms = 'l:' .. worker.id, {}, '', {}, '-'
  local last, repeats, lease, ids = match(get(field) or '', '^(%d+) (%d) (%S+) (.*)$')
  local number = tonumber(last or 0)
  if number > worker.number then
    -- A client has held this request back, and the worker has given up on it.
    number = 0
  elseif number > worker.seen then
    rows, left = repeat_claim(worker, lease, ids, repeats == '1'), repeats == '1' and 'mw' or 'm'
    put(field, concat({ last, '1', lease, ids }, ' '))
  elseif worker.isProbe then
    number = record_claim(worker, '-', {})
  elseif now > worker.claimBy then
    left = 'm'
  elseif worker.doesUpkeep then
    if do_chores then
      lapsed = pass_deadlines()
      do_chores(math.floor(max(budget, 64)))
    end
    if worker.capacity > 0 and queue.paused == 0 then
      lease = format('%s-%d:%d:%013d', worker.id, worker.number, worker.maxAttempts, now)
      ids, rows, left = take(worker, lease)
      if #ids > 0 then number = record_claim(worker, lease, ids) end
    end
    if min(queue.upkeepAt, queue.choresAt) <= now or queue.dueUntil > 0 then left = left .. 'm' end
    -- This worker has taken all that was due, so no other need wake for it.
    if worker.capacity > 0 and left == '' then is_any_due = false end
    if worker.capacity > 0 and worker.channel and not find(left, 'm', 1, true) then
      local wake_at = min(queue.upkeepAt, queue.choresAt, now + worker.sleepMs)
      if queue.paused == 0 and left == '' then wake_at = min(wake_at, first_due('ready'), first_due('timedOut')) end
      local notice_at = worker.takesNotices and first_due('notices') or now
      if notice_at > now then wake_at = min(wake_at, notice_at) end
      use_channel(worker.channel)
      sleep_until, sleep_ms = wake_at, digits(max(wake_at - now, 0))
      if is_publish_refused() then left = left .. 'p' end
    end
  end
  for _, id in ipairs(worker.takesNotices and due_members('notices', 1) or {}) do
    if read(id) then
      left = left .. 'n'
    else
      set_score('notices', id, false)
    end
  end
  return format('%d %s %s %d %s', number, left, sleep_ms, queue.interrupts, concat(lapsed, ',')) .. concat(rows)
end
