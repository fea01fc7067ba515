-- Says how well workers keep up, without a scan.
-- Result: paused, overdue, oldestDueMs, longestRunningMs
local index = require('index')
local queue = require('queue')
local record = require('record')
local store = require('store')

-- Far longer than a worker takes to look, at its default settings.
local OVERDUE_MS = 5000
local RUNS_SAMPLED = 8

-- A run whose lease has been renewed is in the index. Among the others, the oldest have the leases that end soonest.
local function earliest_start()
  local earliest = queue.now
  for _, ids in ipairs({
    index.page('r', nil, RUNS_SAMPLED),
    store.query('ZRANGE', 'running', '0', store.digits(RUNS_SAMPLED - 1)),
  }) do
    for _, entry in ipairs(ids) do
      local wait = record.read(index.id_in(entry))
      if wait and wait.status == 'running' then earliest = math.min(earliest, wait.startedAt or earliest) end
    end
  end
  return earliest
end

local function run()
  local overdue, earliest_due = 0, queue.now
  for _, set in ipairs({ 'waiting', 'ready', 'running' }) do
    overdue = overdue + store.query('ZCOUNT', set, '-inf', store.digits(queue.now - OVERDUE_MS))
    earliest_due = math.min(earliest_due, store.score_at(set, '0') or earliest_due)
  end
  return {
    paused = queue.state.paused == true,
    overdue = overdue,
    oldestDueMs = queue.now - earliest_due,
    longestRunningMs = queue.now - earliest_start(),
  }
end

return { run = run }
