-- The queue's one script: it runs a list of operations. docs/waits-format.md describes what they store.
-- KEYS: records, index, chores, the six statuses' sets, then this script's receipt if it may write
-- ARGV: the request's JSON, then the users' texts, of which each operation has a stretch
-- Reply: the answer's JSON, with a result for each operation, then the texts that they give back
--
-- An operation is a file of operations/, which gives a table:
--   run(args)             does the work, and gives the result
--   writes                its result is kept in the receipt, so a script that is sent twice answers the same
--   needs_keys            the caller's seal keys must be the queue's
--   adds_data             it stores a wait or a signal, so a full Redis refuses it
--   replay(args, result)  if it has more to do than repeat its result
--
-- Redis builds a module's functions anew in every run. So a module that few runs need is required where it is used.
local queue = require('queue')
local reply = require('reply')
local store = require('store')

local RECEIPT_SECONDS = '60'
local request = queue.request

local function perform(call, earlier, is_first)
  local operation = require('operations/' .. call.op)
  if earlier and operation.writes and not (earlier.later or earlier.refused) then
    return operation.replay and operation.replay(call, earlier) or earlier
  end
  if earlier and earlier.later then return earlier end
  -- The script has done enough, so the caller sends this operation again. A worker's exchange bounds itself.
  if not is_first and not operation.replay and (queue.is_spent() or reply.is_full()) then return { later = true } end
  local has_keys_to_check = operation.needs_keys and (request.keyIds or queue.sealing ~= 'plain')
  return has_keys_to_check and require('seal_keys').check(operation) or operation.run(call)
end

local function main()
  if not queue.is_readable() then return { cjson.encode({ format = queue.format }) } end
  local receipt = request.writes and store.call('GET', store.key.receipt)
  local earlier = receipt and cjson.decode(receipt).results or {}
  queue.begin(receipt)

  local results = {}
  for at, call in ipairs(request.calls) do
    local texts_before = #reply.texts
    queue.texts_offset = request.offsets[at]
    local is_ok, result = pcall(perform, call, earlier[at], at == 1)
    -- Redis's refusal ends the script. A fault in one operation fails only that one.
    if store.refusal then return nil end
    results[at] = is_ok and result or { fault = tostring(result) }
    results[at].texts = #reply.texts > texts_before and #reply.texts - texts_before or nil
  end

  -- Replicas acknowledge only writes. So even an answer that changed nothing writes, if they must vouch for it.
  local is_recorded = request.writes and (store.is_changed or request.mustWrite)
  local wakes_workers = request.writes and require('wakeup').finish()
  reply.texts[1] =
    cjson.encode({ id = request.id, now = queue.now, results = results, wakesWorkers = wakes_workers or nil })
  queue.commit()
  if is_recorded then store.write('SET', store.key.receipt, reply.texts[1], 'EX', RECEIPT_SECONDS) end
  return reply.texts
end

local is_ok, answer = pcall(main)
if store.refusal then return store.refusal end
if not is_ok then error(answer, 0) end
return answer
