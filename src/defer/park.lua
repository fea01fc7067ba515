-- Takes a slot of the session's quota and stores the blob, or does neither.
-- KEYS: the session's counter, its pending key
-- ARGV: the blob, its seconds, the quota, the counter's seconds
-- Reply: "parked <count>" or "refused <observed>"
local counter, pending = KEYS[1], KEYS[2]
local blob, seconds, quota, retention = ARGV[1], ARGV[2], tonumber(ARGV[3]), ARGV[4]

local outstanding = read_count(redis.call('GET', counter))
if not outstanding then return not_a_count() end

-- The counter can be negative: applications give a slot back after a park that threw, though the park took none.
local count = math.max(outstanding, 0) + 1
local digits = string.format('%d', count)
if count > quota then return 'refused ' .. digits end

-- Both writes are SETs, so a Redis that would refuse the second refuses the first, and nothing is left half done.
redis.call('SET', pending, blob, 'EX', seconds)
redis.call('SET', counter, digits, 'EX', retention)
return 'parked ' .. digits
