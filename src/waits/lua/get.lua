-- Reads one wait.
-- ARGV: the format's version, id
-- Reply: "found", then its row if there is one
local reply, wait = { 'found' }, load(ARGV[2])
if wait then append_row(reply, wait) end
return reply
