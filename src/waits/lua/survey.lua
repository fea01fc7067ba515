-- Counts the waits that a worker should have reached by now.
-- ARGV: the format's version, how late counts as overdue
-- Reply: "overdue <count> <how late the latest is> <now>"
local count, earliest = 0, now
for _, set in ipairs({ sets.waiting, sets.ready, sets.running }) do
  count = count + redis.call('ZCOUNT', set, '-inf', now - tonumber(ARGV[2]))
  earliest = math.min(earliest, tonumber(redis.call('ZRANGE', set, 0, 0, 'WITHSCORES')[2] or now))
end
return string.format('overdue %d %d %d', count, now - earliest, now)
