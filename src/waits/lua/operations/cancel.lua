-- Cancels a wait that is waiting, ready or dead. With `interrupt`, it asks the worker of a running one to stop.
-- Arguments: id, retentionMs; perhaps interrupt, by and reason
-- Result: changed
local decide = require('decide')
local status = require('status')

local function run(args)
  local wait, details = decide.load(args.id), { by = args.by, reason = args.reason }
  if not wait or wait.status == 'done' or wait.status == 'cancelled' then return { changed = false } end
  if wait.status ~= 'running' then
    decide.cancel(wait, args.retentionMs, details)
  elseif args.interrupt and not wait.interrupted then
    status.interrupt(wait, details)
  else
    return { changed = false }
  end
  return { changed = true }
end

return { run = run, writes = true }
