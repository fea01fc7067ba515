-- Reads and saves a wait's record. src/waits/record.rs says what each field means.
local queue = require('queue')
local shape = require('shape')
local store = require('store')

local WAIT = {
  status = 'string',
  session = 'string',
  addresses = 'table',
  need = 'number',
  seal = 'string',
  seq = 'number',
  movedSeq = 'number',
  parkedAt = 'number',
  listenedAt = 'number',
  deadline = 'number',
  startedAt = 'number',
  endedAt = 'number',
  removeAt = 'number',
  duplicateUntil = 'number',
  cycle = 'number',
  attempt = 'number',
  maxAttempts = 'number',
  cause = 'string',
  lease = 'string',
  lostLeases = 'number',
  logged = 'number',
  heardAt = 'table',
  erased = 'table',
}
local WAIT_REQUIRES = { 'status', 'addresses', 'parkedAt', 'deadline' }
local ADDRESS = {
  name = 'string',
  digest = 'string',
  round = 'number',
  deadline = 'number',
  seq = 'number',
  at = 'number',
  size = 'number',
}
local ADDRESS_REQUIRES = { 'name', 'digest', 'round' }

local record = { STATUSES = { 'waiting', 'ready', 'running', 'done', 'dead', 'cancelled' } }
local IS_STATUS = { waiting = true, ready = true, running = true, done = true, dead = true, cancelled = true }

local function decode(text)
  local wait = shape.decode(text, WAIT, WAIT_REQUIRES)
  if not wait or not IS_STATUS[wait.status] then return nil end
  for _, address in ipairs(wait.addresses) do
    if not shape.fits(address, ADDRESS, ADDRESS_REQUIRES) or address.seq and not address.at then return nil end
  end
  return wait
end

-- An unreadable record is replaced by a blank one, with the status of the set that holds its id. It can be claimed and
-- cancelled like any wait, but it fails verification, so no handler sees it.
local function blank(id)
  for _, status in ipairs(record.STATUSES) do
    if store.query('ZSCORE', status, id) then
      return { status = status, addresses = {}, parkedAt = 0, deadline = 0, logged = 0 }
    end
  end
end

local function read(text, id)
  local wait = decode(text)
  if not wait then
    wait = text and require('format1').wait(text)
    wait = wait and IS_STATUS[wait.status] and wait or blank(id)
    if wait then store.replace_text('s:' .. id) end
  end
  if not wait then return nil end
  wait.id = id
  queue.spend(math.max(#wait.addresses, 1) + (text and #text / 2048 or 0))
  return wait
end

-- The wait as it is stored, or nil. Most callers want `decide.load`, which also brings it up to date.
-- `found_in` is the set that the id came from, which is trusted over the record.
function record.read(id, found_in)
  local wait = store.record('s:' .. id, read, id) or nil
  if wait and found_in then wait.status = found_in end
  return wait
end

function record.prefetch(ids, most)
  local fields = {}
  for at = 1, math.min(#ids, most or #ids) do
    fields[at] = 's:' .. ids[at]
  end
  store.prefetch(fields)
end

function record.save(wait)
  store.put('s:' .. wait.id, wait)
end

-- Whether the wait has heard this address in its current cycle. Each entry of `wait.addresses` may have:
--   seq      the number of the signal that the wait heard there
--   earlier  it heard that signal in an earlier cycle, and the signal does not count in this one
--   past     this cycle does not listen on the address. The entry is kept only for its signal
function record.counts(address)
  return address.seq and not address.earlier
end

-- The addresses whose signals the wait has heard in any cycle, oldest first.
function record.heard(wait)
  local heard = {}
  for _, address in ipairs(wait.addresses) do
    if address.seq then
      local at = #heard + 1
      while at > 1 and heard[at - 1].seq > address.seq do
        heard[at], at = heard[at - 1], at - 1
      end
      heard[at] = address
    end
  end
  return heard
end

return record
