-- Parks a wait, unless it exists or its session is at its quota.
-- ARGV: the format, id, session, address, listening, body, timeout, quota, retention
-- Reply: "parked <status>", "duplicate <status>" or "refused <observed>"
local id, session, address, listening, body = ARGV[2], ARGV[3], ARGV[4], ARGV[5], ARGV[6]
local timeout, quota, retention = tonumber(ARGV[7]), tonumber(ARGV[8]), tonumber(ARGV[9])

if answered then return answered end
local existing = redis.call('HEXISTS', records, 's:' .. id) == 1 and load(id)
local count = existing
  or redis.call('ZLEXCOUNT', index, '[s' .. session .. sortable(now + 1), '(s' .. session .. 'z') + 1

local reply
if existing then
  reply = 'duplicate ' .. existing.status
elseif count > quota then
  return answer(string.format('refused %d', count))
else
  local wait = {
    id = id,
    session = session,
    address = address,
    listening = listening,
    deadline = now + timeout,
    parked_at = now,
    cycle = 1,
    lease = '-',
  }
  claim_format()
  redis.call('HSET', records, 'b:' .. id, body)
  listen(wait)
  reply = 'parked ' .. wait.status
end

-- The wait is its own receipt, unless it may be gone within the minute.
return retention < 60000 and answer(reply) or reply
