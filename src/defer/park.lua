-- Takes a slot of the session's quota and stores the blob, or does neither. A park that must keep a displaced intent,
-- or change the list of those, takes two runs: kept.rs works the change out between them.
-- KEYS: the session's counter, its pending key, its list. In a second run also the key that is to keep the newest
--   intent, and a kept key to delete. Either is the pending key if there is none
-- ARGV: the blob, its seconds, the quota, the counter's seconds, and "keep" or "replace". In a second run the last is
--   the SHA-1 of the pending key's text and of the list's, and is followed by the new list, its seconds, and how many
--   intents have expired and are live
-- Reply: "parked <count>", "refused <observed>", or "crowded <slots>" if a second run is needed
local counter, pending, list_key = KEYS[1], KEYS[2], KEYS[3]
local blob, seconds, quota, retention, mode = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4], ARGV[5]

local slots = read_count(redis.call('GET', counter))
if not slots then return not_a_count() end
-- The counter can be negative: applications give a slot back after a park that threw, though the park took none.
slots = math.max(slots, 0)

local newest, list = read_text(pending), (read_text(list_key))
local live, is_crowded = tonumber(ARGV[9]), list
if live then
  is_crowded = (newest and redis.sha1hex(newest) or '') .. (list and redis.sha1hex(list) or '') ~= mode
  -- A client has sent this run twice.
  if is_crowded and newest == blob then return string.format('parked %d', slots) end
elseif newest and string.find(newest, '"envelope"', 1, true) then
  local before_time = string.match(blob, '^.*(),"parkedAt":')
  live = 1
  is_crowded = list or mode == 'keep' and string.sub(newest, 1, before_time) ~= string.sub(blob, 1, before_time)
end
if is_crowded then return string.format('crowded %d', slots) end

-- `Displacement::slots` has the same rule.
if (ARGV[8] or '0') ~= '0' then slots = math.max(slots - ARGV[8], live) end
if slots + 1 > quota and (live or 0) == 0 and quota >= 1 then slots = 0 end
local digits = string.format('%d', slots + 1)
if slots + 1 > quota then return 'refused ' .. digits end

-- Whatever would refuse a SET refuses the first, so nothing is left half done.
if ARGV[6] then
  local left = redis.call('PTTL', pending)
  local list_ms = math.max(math.min(ARGV[7] * 1000, 2 ^ 53), left, redis.call('PTTL', list_key))
  if KEYS[4] ~= pending then
    redis.call('SET', KEYS[4], newest, 'PX', string.format('%d', left >= 0 and math.max(left, 1) or list_ms))
  end
  if ARGV[6] ~= '' then redis.call('SET', list_key, ARGV[6], 'PX', string.format('%d', list_ms)) end
end
redis.call('SET', pending, blob, 'EX', seconds)
redis.call('SET', counter, digits, 'EX', retention)
if ARGV[6] == '' then redis.pcall('DEL', list_key) end
if KEYS[5] and KEYS[5] ~= pending then redis.pcall('DEL', KEYS[5]) end
return 'parked ' .. digits
