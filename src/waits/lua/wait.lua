-- A wait as the script knows it: its header, its slots and its log. codec.rs describes them, and alone reads the rest.
local HEADER = '^(%l+) (%d+) (%d+) (%d*) (%d+) (%d+) (%d+) (%d+) (%l?) (%l*) (%d+) (%S*) (%x*) (%x*)( ?%x*)\n'
  .. '([^\n]*)\n([^\n]*)\n()'
-- A slot is a role, an address, and the stamp of the signal that the wait heard there, if it has.
local SLOT = '(%a)(%x+)([^\t]*)\t'
local STAMP = '^ (%-?%d+) (%d+) (%d+) (%x+) '
local IS_OPEN = { waiting = true, ready = true, running = true }
local IS_CLOSED = { done = true, cancelled = true }

-- By id: each wait that this run has read, or false, and those that it has changed.
local waits, changed_waits = {}, {}
-- What this run has done that sleepers must hear of, and the ids of the waits whose retention it has begun.
local is_any_due, soonest_due, ended_ids, closed_ids = false, math.huge, {}, {}

local function decode(id, text)
  -- stylua: ignore
  local status, version, born, listened, parked_at, deadline, missing, attempt, cause, flags, taken_until, lease,
    session, key, inboxes, slots, log, rest = match(text, HEADER)
  -- No true number has more digits, and Lua would round it.
  local longest = status and max(#version, #born, #parked_at, #deadline, #missing, #attempt, #taken_until)
  if not (longest and longest <= 15 and (IS_OPEN[status] or IS_CLOSED[status] or status == 'dead')) then return nil end
  budget = budget - 1 - #slots / 128 - #text / 8192
  return {
    id = id,
    text = text,
    status = status,
    version = version,
    born = born,
    listened = listened,
    parked_at = parked_at,
    deadline = deadline,
    missing = missing,
    attempt = attempt,
    cause = cause,
    flags = flags,
    taken_until = taken_until,
    lease = lease,
    session = session,
    key = key,
    inboxes = inboxes,
    slots = slots,
    log = log,
    record = sub(text, rest),
  }
end

local function encode(w)
  -- stylua: ignore
  w.text = w.text or w.status .. ' ' .. w.version .. ' ' .. w.born .. ' ' .. w.listened .. ' ' .. w.parked_at .. ' '
    .. w.deadline .. ' ' .. w.missing .. ' ' .. w.attempt .. ' ' .. w.cause .. ' ' .. w.flags .. ' ' .. w.taken_until
    .. ' ' .. w.lease .. ' ' .. w.session .. ' ' .. w.key .. w.inboxes .. '\n' .. w.slots .. '\n' .. w.log
    .. '\n' .. w.record
  return w.text
end

-- A wait that cannot be read is blank, with the status of the set that holds its id. It can be claimed and cancelled,
-- but it fails verification, so no handler sees it.
local function blank(id)
  for _, set in ipairs({ 'waiting', 'ready', 'timedOut', 'running', 'done', 'dead', 'cancelled' }) do
    if redis.call('ZSCORE', fresh(set), id) then
      local lead = set == 'timedOut' and 'ready 1 0 0 0 0 0 0 t' or set .. ' 1 0 0 0 0 0 0 '
      return decode(id, lead .. '  0   \n\n\n')
    end
  end
end

-- The wait as it is stored, or false. Most callers want `load`, which also brings it up to date.
local function read(id)
  local wait = waits[id]
  if wait == nil then
    local text = get('w:' .. id)
    wait = text and decode(id, text) or blank(id) or false
    waits[id] = wait
  end
  return wait
end

-- Counts a change. `event` is a letter for the log, and `at` its time.
local function change(wait, event, at, detail)
  if event then wait.log = wait.log .. event .. digits(at - wait.parked_at) .. (detail or '') .. ' ' end
  wait.version, wait.text = digits(wait.version + 1), false
  changed_waits[wait.id], is_changed = wait, true
end

-- The index knows an address by its first 16 digits.
local function address_prefix(address)
  return 'c' .. sub(address, 1, 16)
end

-- A slot's entry says that the wait listens there until its deadline, has stopped, or holds a signal.
local function index_slot(wait, address, stamp, is_present)
  local mark = wait.status == 'waiting' and '-' .. wait.deadline or '.'
  if stamp ~= '' then mark = (select(4, match(stamp, STAMP)) or '') .. ':' end
  set_entry(address_prefix(address), mark .. wait.id, is_present)
end

local function index_inboxes(wait, is_present)
  for at = 2, wait.status == 'waiting' and #wait.inboxes or 0, 16 do
    set_score('index', 'p' .. sub(wait.inboxes, at, at + 15) .. wait.deadline .. wait.id, is_present and '0')
  end
end

local function index_unheard(wait, is_present)
  index_inboxes(wait, is_present)
  for _, address, stamp in gmatch(wait.slots, SLOT) do
    if stamp == '' then index_slot(wait, address, '', is_present) end
  end
end

-- A session's open waits sort by deadline, so what counts for its quota is a range. Its closed ones come after them.
local function index_session(wait, is_present)
  if wait.session == '' then return end
  set_entry('u' .. wait.session, (IS_CLOSED[wait.status] and 'z' or wait.deadline) .. wait.id, is_present)
end

-- A run has an entry from its first renewal, so that the longest can be found without a scan.
local function index_run(wait, is_present)
  if find(wait.flags, 'r', 1, true) then set_entry('v', match(wait.lease, '%d*$') .. wait.id, is_present) end
end

local function index_all(wait, is_present)
  for _, address, stamp in gmatch(wait.slots, SLOT) do
    index_slot(wait, address, stamp, is_present)
  end
  index_inboxes(wait, is_present)
  index_session(wait, is_present)
  index_run(wait, is_present)
  if wait.key ~= '' then set_entry('k' .. wait.key, wait.id, is_present) end
  set_entry('i', wait.id, is_present)
end

-- Waits that timed out are ready in a set of their own, so that they cannot hold the others up.
local function set_of(wait)
  return wait.status == 'ready' and wait.cause == 't' and 'timedOut' or wait.status
end

-- `due` is when a worker should next see which notices the wait calls for, or false.
local function expect_notices(wait, due)
  set_score('notices', wait.id, due and digits(due))
  soonest_due = min(soonest_due, due or soonest_due)
end

-- Puts the wait in its set. An open wait's score is when it next needs a worker. An ended one's is minus its ending's
-- number, which is the time in microseconds unless that would repeat or go back.
local function place(wait, due)
  if wait.inboxes ~= '' and wait.status ~= 'running' then expect_notices(wait, now) end
  if IS_OPEN[wait.status] then
    set_score(set_of(wait), wait.id, digits(due))
    if wait.status ~= 'ready' then queue.upkeepAt = min(queue.upkeepAt, due) end
    is_any_due, soonest_due = is_any_due or due <= now, due > now and min(soonest_due, due) or soonest_due
  else
    queue.ending = max(queue.ending + 1, now * 1000)
    set_score(wait.status, wait.id, format('-%d', queue.ending))
    ended_ids[#ended_ids + 1] = wait.id
    if IS_CLOSED[wait.status] then closed_ids[#closed_ids + 1] = wait.id end
  end
end

-- `has_heard_all` saves looking for slots that must stop listening.
local function decide(wait, cause, at, has_heard_all)
  set_score('waiting', wait.id, false)
  if not has_heard_all then index_unheard(wait, false) end
  wait.status, wait.cause = 'ready', cause
  if not has_heard_all then index_unheard(wait, true) end
  place(wait, min(at, now))
end

-- Makes a running wait done, or a ready one cancelled.
local function close(wait, status)
  set_score(set_of(wait), wait.id, false)
  index_session(wait, false)
  if wait.flags ~= '' then
    index_run(wait, false)
    wait.flags = string.gsub(wait.flags, 'r', '')
  end
  wait.status, wait.lease = status, ''
  index_session(wait, true)
  place(wait)
  change(wait, sub(status, 1, 1), now)
end
