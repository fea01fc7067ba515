-- Resumes the blob that the caller read and verified, if it is still there. Running it twice resumes once.
-- KEYS: the blob's key, the token's key, then the cycle's key if there is a cap, then the session's counter if any
-- ARGV: the blob as it was read, the token, the seconds of token and cycle, the cap or "", then "digest" if the first
--   is only the blob's SHA-1
-- Reply: "resumed", "duplicate", "superseded", "missed" or "capped <cycles>"
local blob, token, retention, cap = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
local pending, token_key, cycle, counter = KEYS[1], KEYS[2], cap and KEYS[3], KEYS[cap and 4 or 3]

local holder, is_other_type = read_text(token_key)
holder = holder or is_other_type
if holder == token then return 'resumed' end
local stored = read_text(pending)
if ARGV[5] == 'digest' and stored then stored = redis.sha1hex(stored) end
if stored ~= blob then
  if not holder then return 'missed' end
  return stored and 'superseded' or 'duplicate'
end

-- Until the token is written, every write is a SET: whatever would refuse one refuses the first.
if cycle then
  local used = read_count(redis.call('GET', cycle))
  if not used then return not_a_count() end
  local digits = string.format('%d', used + 1)
  redis.call('SET', cycle, digits, 'EX', retention)
  if used + 1 > cap then return 'capped ' .. digits end
end
if holder then return 'duplicate' end
redis.call('SET', token_key, token, 'EX', retention)

-- The caller has the intent now, whatever fails below.
redis.pcall('DEL', pending)
if counter and (read_count(redis.pcall('GET', counter)) or 0) > 0 then redis.pcall('DECR', counter) end
return 'resumed'
