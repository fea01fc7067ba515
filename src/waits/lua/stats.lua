-- Counts the waits of each status.
-- ARGV: the format's version
-- Reply: "counts", and a number for each set in the order of KEYS
local words = { 'counts' }
for at = 4, 9 do
  words[#words + 1] = string.format('%d', redis.call('ZCARD', KEYS[at]))
end
return table.concat(words, ' ')
