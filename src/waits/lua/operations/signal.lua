-- Delivers a signal: to every wait on its address, or to one wait alone.
-- Arguments: digest, and retainMs or waitId; perhaps data, by and seal
-- Result: released, and perhaps duplicate; unfinished names the round if its fan-out needs more scripts
local decide = require('decide')
local fan_out = require('fan_out')
local index = require('index')
local queue = require('queue')
local record = require('record')
local signals = require('signals')
local store = require('store')

local function new_signal(args)
  local size = args.data and #queue.text(args.data)
  return { seq = queue.next_seq(), at = queue.now, size = size, by = args.by, seal = args.seal }
end

local function to_one_wait(args)
  local wait, listening, has_heard = decide.load(args.waitId), nil, nil
  for _, address in ipairs(wait and wait.addresses or {}) do
    if address.digest == args.digest then
      has_heard = has_heard or address.seq and true
      if not address.past and not record.counts(address) then listening = address end
    end
  end
  if not listening or not decide.is_undecided(wait) then return { released = 0, duplicate = has_heard } end

  require('signal_cleanup').leave(wait, listening)
  listening.round = 0
  signals.join(wait, listening)
  decide.hear(wait, listening, new_signal(args))
  if args.data then store.put(signals.data_field(wait, listening), queue.text(args.data)) end
  return { released = 1 }
end

local function to_all_waits(args)
  local digest, remembered = args.digest, signals.remembered(args.digest)
  -- A remembered signal stands, and this one is dropped: every wait on the address has heard the first. The exception
  -- is a signal whose contents were erased. It counts only as a veto, so waits may be listening for a new one.
  if
    remembered and not (remembered.erased and index.has_any(index.in_time(digest, remembered.round + 1, queue.now)))
  then
    return { released = 0, duplicate = args.retainMs > 0 or nil }
  end

  local signal = new_signal(args)
  signal.expiry = args.retainMs > 0 and queue.now + args.retainMs or nil
  signals.close_round(digest, signal, queue.text(args.data))
  local heard, from, to = fan_out.batch(digest, signal)
  if heard == 0 then require('signal_cleanup').tidy(digest, signal.round) end
  if not from then return { released = heard } end
  local rest = store.query('ZLEXCOUNT', 'index', from, to)
  return { released = heard + rest, unfinished = index.round_name(digest, signal.round) }
end

local function run(args)
  return args.waitId and to_one_wait(args) or to_all_waits(args)
end

return { run = run, writes = true, needs_keys = true, adds_data = true }
