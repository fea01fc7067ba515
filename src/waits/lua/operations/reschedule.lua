-- Moves the deadline of a wait that is undecided and not past it.
-- Arguments: id, and timeoutMs or deadline; perhaps by and reason
-- Result: changed
local decide = require('decide')
local history = require('history')
local index = require('index')
local listen = require('listen')
local queue = require('queue')
local signals = require('signals')
local status = require('status')
local store = require('store')

local function run(args)
  local wait, deadline = decide.load(args.id), listen.deadline_of(args)
  if not wait or not decide.is_undecided(wait) then return { changed = false } end
  history.note(wait, 'rescheduled', { deadline = deadline, by = args.by, reason = args.reason })
  index.leave_session(wait)
  -- An index entry holds the deadline. An address that has been heard keeps its entry, and so must remember the old
  -- deadline. The others get new entries.
  for _, address in ipairs(wait.addresses) do
    if address.seq then
      address.deadline = address.deadline or wait.deadline
    else
      store.remove('index', index.address_entry(wait, address))
    end
  end
  wait.deadline, wait.movedSeq = deadline, queue.next_seq()
  -- If the new deadline has already passed, this makes the history date the timeout now, after the rescheduling.
  wait.listenedAt = queue.now
  for _, address in ipairs(wait.addresses) do
    if not address.seq then signals.join(wait, address) end
  end
  index.join_session(wait)
  status.move(wait, 'waiting', math.max(deadline, queue.now))
  return { changed = true }
end

return { run = run, writes = true }
