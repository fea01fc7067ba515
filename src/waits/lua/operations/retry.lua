-- Makes a dead wait ready, with fresh attempts and cycles.
-- Arguments: id; perhaps by and reason
-- Result: changed
local attempts = require('attempts')
local decide = require('decide')
local queue = require('queue')
local status = require('status')

local function run(args)
  local wait = decide.load(args.id)
  if not wait or wait.status ~= 'dead' then return { changed = false } end
  status.move(wait, 'ready', queue.now, 'retried', { by = args.by, reason = args.reason })
  attempts.reset(wait)
  wait.cycle = nil
  return { changed = true }
end

return { run = run, writes = true }
