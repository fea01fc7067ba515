-- Closes an address's open round, releases its first batch, and remembers the signal.
-- ARGV: the format, address, the signal's seal and data, how long to remember it
-- Reply: "duplicate", or "released <count>", then the round's name if its fan-out is unfinished
local address, signal, retain = ARGV[2], ARGV[3], tonumber(ARGV[4])

if answered then return answered end
local former, is_signalled = remembered(address)
-- While a signal is remembered nothing waits on its address.
if is_signalled then return answer(retain > 0 and 'duplicate' or 'released 0') end

local round = open_round(address)
local name = round_name(address, round)
claim_format()
redis.call('HSET', records, 'g:' .. name, string.format('%d ', now), 'd:' .. name, signal)
local count, is_unfinished = fan_out(name, now, '')
if is_unfinished then count = redis.call('ZLEXCOUNT', index, in_time(name, now), '(a' .. name .. '~') end

if retain > 0 then
  redis.call('HSET', records, 'a:' .. address, string.format('%d %d', round, now + retain))
  redis.call('ZADD', chores, now + retain, 'f' .. address)
  if former > 0 then drop_if_unused(address, former) end
elseif count == 0 then
  drop_if_unused(address, round)
end
return answer(string.format('released %d', count) .. (is_unfinished and ' ' .. name or ''))
