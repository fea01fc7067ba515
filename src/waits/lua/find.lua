-- Finds the ids that start with some hex digits. Two are enough to tell that they are ambiguous.
-- ARGV: the format's version, the digits
-- Reply: "found", then the index's entries
local reply = redis.call('ZRANGEBYLEX', index, '[i' .. ARGV[2], '(i' .. ARGV[2] .. '~', 'LIMIT', 0, 2)
table.insert(reply, 1, 'found')
return reply
