-- The queue's one script. Every change to a wait happens here, atomically. One run carries out a list of operations.
-- KEYS: records, index, chores, the six statuses' sets, then this run's receipt if it may write
-- ARGV: the request's JSON, then the texts of each operation in turn
-- Reply: the answer's JSON, with a result for each operation, then the texts that the operations give back
--
-- A wait's statuses:
--   waiting -> ready      signals decide it, or its deadline passes      decide.lua
--   ready   -> running    a worker claims it, under a lease              claims.lua
--   running -> done       its handler returns                            reports.lua
--   running -> waiting    its handler defers, which begins a new cycle   reports.lua, listen.lua
--   running -> ready      the attempt fails, or is handed back           attempts.lua
--   running -> dead       it fails, and may not be tried again           attempts.lua
--   dead    -> ready      someone retries it                             operations/retry.lua
--   any but done -> cancelled                                            operations/cancel.lua
-- A done or cancelled wait is "closed", and is removed when its retention ends.
--
-- Terms (docs/waits-format.md has every key and field):
--   text       a user's JSON, such as a payload. The script stores and returns it, and never parses it
--   address    a signal's name and a correlation id, known here by their digest
--   cycle      one period of listening and the attempts after it. A park begins the first, and a deferral the next
--   round      the waits that listen on an address between two of its signals (signals.lua)
--   fan-out    updating the waits of a round once its signal has come, a batch at a time (fan_out.lua)
--   exchange   a worker's request: it reports on the waits that it holds, and claims more (operations/exchange.lua)
--   upkeep     the work that falls due with time. Redis has no timers, so exchanges do it (upkeep.lua)
--   chore      a piece of upkeep that is not a deadline or a lease, such as removing closed waits (upkeep.lua)
--   receipt    a run's answer, kept for a minute. If a client sends the run again, it gets that answer
--   format 1   what the first release stored. It is converted as it is read (format1.lua)
--
-- Invariants:
--   A wait is in exactly one status's set, and only `status.move` moves it to another.
--   A wait may lag behind its signals until `decide.load` reads it, so no outcome depends on a fan-out's progress.
--   A worker's report counts only under the wait's current lease.
--   A run does a bounded amount of work (`queue.spend`), and leaves the rest to a later run.
--
-- Each operation is a file of operations/, which returns a table:
--   run(args)             does the work, and gives the result
--   writes                it may write, so a run that is sent again takes its result from the receipt
--   needs_keys            the caller's seal keys must be the queue's (seal_keys.lua)
--   adds_data             it stores a wait or a signal, so a full Redis refuses it
--   replay(args, result)  is called in a run that is sent again, if repeating the result is not enough
--
-- build.rs joins the files into one script, and supplies `require`. Redis builds a module's functions anew in every
-- run, so a module that few runs need is required where it is used.
local queue = require('queue')
local reply = require('reply')
local store = require('store')

local RECEIPT_SECONDS = '60'
local request = queue.request

-- `earlier` is this operation's result in the receipt, if the client has sent this run before.
local function perform(call, earlier, is_first)
  local operation = require('operations/' .. call.op)
  if earlier and operation.writes and not (earlier.later or earlier.refused) then
    return operation.replay and operation.replay(call, earlier) or earlier
  end
  if earlier and earlier.later then return earlier end
  -- Once the run has used up its budget, `later` tells the caller to send this operation again. An exchange, which is
  -- the only operation with a `replay`, is never put off: it bounds its own work.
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
    -- If Redis has refused a command, the whole run fails. Any other error fails only this operation, whose changes so
    -- far are not undone.
    if store.refusal then return nil end
    results[at] = is_ok and result or { fault = tostring(result) }
    results[at].texts = #reply.texts > texts_before and #reply.texts - texts_before or nil
  end

  -- With `minReplicas` the caller follows the run with WAIT, which covers only writes. It sets `mustWrite`, so that
  -- even an answer that changed nothing, such as "duplicate", is confirmed by the replicas.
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
