-- Deletes what users wrote in a batch of waits.
-- Arguments: retentionMs; one of id, session, address and status, the last perhaps with endedBefore; perhaps by and
--            reason; cursor, after the first batch
-- Result: erased; cursor, unless this is the end
local by_status = require('by_status')
local decide = require('decide')
local fan_out = require('fan_out')
local history = require('history')
local index = require('index')
local queue = require('queue')
local record = require('record')
local removal = require('removal')
local signal_cleanup = require('signal_cleanup')
local signals = require('signals')
local status = require('status')
local store = require('store')

local ERASE_BATCH = 64

local function erase(wait, args)
  local addresses = wait.addresses
  history.strip(wait)
  removal.drop_contents(wait)
  for _, address in ipairs(args.status and {} or addresses) do
    signal_cleanup.forget(address.digest, address.veto, address.digest == args.address)
  end

  if wait.status == 'running' then
    if not wait.interrupted then status.interrupt(wait) end
  elseif wait.status ~= 'done' and wait.status ~= 'cancelled' then
    decide.cancel(wait, args.retentionMs)
  end
  local erasure = { at = queue.now, by = args.by, reason = args.reason }
  if wait.logged then history.note(wait, 'erased', erasure) end
  wait.erased = wait.logged and {} or erasure
  record.save(wait)
end

-- While a signal's fan-out is unfinished, its round may hold waits that will never hear it, and their entries would
-- keep the signal from being forgotten. So this advances the fan-outs on the wait's addresses, and gives whether they
-- have all ended.
local function finish_fan_outs(wait)
  for _, address in ipairs(wait.addresses) do
    local signal = signals.remembered(address.digest)
    local round = signal and signal.cursor and index.round_name(address.digest, signal.round)
    if round and (fan_out.resume(round) or queue.is_spent()) then return false end
  end
  return true
end

local function listens_on(wait, digest)
  for _, address in ipairs(wait.addresses) do
    if address.digest == digest and not address.past then return true end
  end
  -- An unreadable record is known only by its entry.
  return #wait.addresses == 0
end

-- The waits of format 1 count as ended before the upgrade.
local function has_ended_before(wait, time)
  if wait.endedAt then return wait.endedAt < time end
  return (queue.state.upgradedAt or 0) <= time
end

local function is_selected(wait, args, cursor)
  if wait.erased or (wait.seq or 0) > cursor.seq then return false end
  if args.address then return listens_on(wait, args.address) end
  return not args.endedBefore or has_ended_before(wait, args.endedBefore)
end

local function next_places(args, cursor)
  if args.id then return { args.id } end
  if args.status then
    -- The set is sorted newest first. "z" sorts after any id, so this starts after the waits that ended at that time.
    local start = args.endedBefore and store.digits(-args.endedBefore) .. ':z'
    return by_status.page(args.status, cursor.place or start, ERASE_BATCH + 1)
  end
  return index.page(args.session and 's' .. args.session or 'a' .. args.address, cursor.place, ERASE_BATCH + 1)
end

local function run(args)
  local cursor, erased = args.cursor or { seq = queue.state.seq }, 0
  local places = next_places(args, cursor)
  local function stop_before(at)
    cursor.place, cursor.again = places[at - 1] or cursor.place, cursor.again or erased > 0 and not args.status or nil
    return { erased = erased, cursor = cursor }
  end
  for at, place in ipairs(places) do
    if at > ERASE_BATCH or at > 1 and queue.is_spent() then return stop_before(at) end
    local wait = decide.load(args.id or index.id_in(place))
    if wait and is_selected(wait, args, cursor) then
      if not args.status and not finish_fan_outs(wait) then return stop_before(at) end
      erase(wait, args)
      erased = erased + 1
    end
  end
  -- Between two batches, a wait's entry can move to before the cursor. So a pass that erased something, which
  -- `cursor.again` records, is followed by another from the start.
  if cursor.place and (cursor.again or erased > 0 and not args.status) then
    return { erased = erased, cursor = { seq = cursor.seq } }
  end
  if args.address then signal_cleanup.forget(args.address, false, true) end
  return { erased = erased }
end

return { run = run, writes = true }
