-- Runs the request's operations in order, and stores what they have changed.
-- Reply: a text of lines, then the operations' texts. The lines are this run's id and the queue's state, each
--   operation's count of texts and result, and the queue's format.
--
-- Besides its own results, any operation may answer:
--   later    it was not run, and must be sent again
--   format   it cannot run on the queue as it is stored: see format.rs
local READ, SIGN, CLAIM, ADD = 0, 2, 3, 4 -- of `Access` in script.rs
local RECEIPT = KEYS[#KEYS]
local receipt = request.writes and redis.call('GET', RECEIPT)
local next_earlier = receipt and gmatch(receipt, '[^\n]+')

local next_format = stored_format == '' and '3' or stored_format

local function has_right_format(name, access)
  if not is_current then
    local suits_old = access == READ and name ~= 'load' or name == 'upgrade' or name == 'watch'
    return suits_old and find(stored_format .. ' ', '^[123]%D')
  end
  if access < SIGN or stored_format == request.format then return true end
  if stored_format ~= request.formerFormat then return false end
  -- Only a park or a signal that is stored decides whether a new queue is sealed.
  if access == ADD or #stored_format > 1 then
    next_format, is_changed = request.format, is_changed or #stored_format > 1
  end
  return true
end

-- Calls take effect in order. So once one must be sent again, only the commits that directly follow it still run.
local results, is_overtaken, is_stopped = {}, false, false
for at, call in ipairs(request.calls) do
  local name, access, count_before, earlier, result = call[1], call[2], #reply, next_earlier and next_earlier(), 'later'
  is_stopped = is_stopped or is_overtaken and name ~= 'commit' or earlier == '0 later'
  is_stopped = is_stopped or at > 1 and access ~= CLAIM and (budget <= 0 or reply_bytes >= request.replyBytes)
  -- A receipt has no texts, so an operation that gives any runs again. That is harmless for each of them.
  if earlier and access ~= READ and access ~= CLAIM and not find(earlier, '^%d+ overtaken') then
    result = sub(earlier, 3)
  elseif not is_stopped then
    result = has_right_format(name, access) and operations[name](unpack(call, 4)) or 'format'
  end
  is_stopped = is_stopped or result == 'format' or result == 'later'
  is_overtaken = is_overtaken or name == 'commit' and result ~= 'stored'
  results[at], texts = digits(#reply - count_before) .. ' ' .. result, texts + call[3]
end

-- A message is only a hint. A user without channels may not publish, and that must not fail the run.
local function publish(message)
  if type(redis.pcall('PUBLISH', get('channel') or '', message)) == 'table' then queue.publishRefusedAt = now end
end

local lines = concat(results, '\n')
if request.writes and is_changed then
  if is_current then
    begin_writing()
    for at = 1, #closed_ids, 32 do
      schedule('x' .. concat(closed_ids, '', at, min(at + 31, #closed_ids)), now + request.retentionMs)
    end
    if do_chores and request.calls[#results][1] ~= 'claim' then do_chores(16 + 2 * #results) end
    if (is_any_due and now or max(soonest_due, now)) < queue.wakeAt then
      publish('due')
      -- All the sleepers wake, and each asks again before it sleeps.
      queue.wakeAt = 0
    end
    queue.wakeAt = max(queue.wakeAt, sleep_until)
    if #ended_ids > 0 and queue.watchUntil > now then publish('ended ' .. concat(ended_ids, ' ')) end
    for id, wait in pairs(changed_waits) do
      put('w:' .. id, encode(wait))
    end
    local q = queue
    -- stylua: ignore
    put('state', '[' .. digits(q.seq) .. ',' .. digits(q.paused) .. ',' .. digits(now) .. ',' .. digits(q.dueUntil)
      .. ',' .. digits(q.ending) .. ',' .. digits(q.removedEnding) .. ',' .. digits(q.upkeepAt)
      .. ',' .. digits(q.choresAt) .. ',' .. digits(q.fanOuts) .. ',' .. digits(q.interrupts) .. ',' .. digits(q.turn)
      .. ',' .. digits(q.wakeAt) .. ',' .. digits(q.watchUntil) .. ',' .. digits(q.publishRefusedAt)
      .. ',' .. digits(q.replicaAt) .. ',"' .. q.evicts .. '",' .. digits(q.retentionMs) .. ']')
    if stored_format ~= next_format then put('format', next_format) end
    stored_format = next_format
  end
  for name in pairs(pending) do
    flush(name)
  end
end
-- With `minReplicas` the caller follows the run with WAIT, which covers only writes. So it asks for a receipt even if
-- nothing has changed.
local is_replicated = queue.replicaAt + 30000 > now and queue.replicaAt > 0
if request.writes and (is_changed or request.mustWrite or request.followsReplicas and is_replicated) then
  begin_writing()
  redis.call('SET', RECEIPT, lines, 'EX', '60')
end

local is_due = request.writes and (is_any_due or soonest_due <= now) and ' 1' or ' 0'
reply[1] = request.id
  .. ' '
  .. digits(now)
  .. ' '
  .. digits(queue.seq)
  .. ' '
  .. digits(queue.paused)
  .. is_due
  .. (request.writes and (is_replicated and ' replicated\n' or ' alone\n') or '\n')
  .. lines
  .. '\n'
  .. stored_format
return reply
