-- Begins every script of a queue: its keys, its clock, its format and its receipts. See docs/waits-format.md.
-- KEYS: records, index, chores, the six statuses' sets, then this call's receipt if it writes
-- ARGV[1]: the format that the caller writes, or only its version if the call needs no seal keys
local records, index, chores, receipt = KEYS[1], KEYS[2], KEYS[3], KEYS[10]
local sets =
  { waiting = KEYS[4], ready = KEYS[5], running = KEYS[6], done = KEYS[7], dead = KEYS[8], cancelled = KEYS[9] }

local format = redis.call('HGET', records, 'format')
if format and format ~= ARGV[1] and string.match(format, '^%S*') ~= ARGV[1] then return 'format ' .. format end

local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- What this call answered the first time, if this is the second.
local answered = receipt and redis.call('GET', receipt)

local function answer(text)
  redis.call('SET', receipt, text, 'EX', 60)
  return text
end

local function claim_format()
  if not format then redis.call('HSET', records, 'format', ARGV[1]) end
end

-- A full Redis refuses a script at its first write or not at all, and it never refuses a removal.
local function proceed_even_if_full()
  redis.call('HDEL', records, '')
end
