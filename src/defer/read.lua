-- Reads a key on the master. A client may answer a plain GET from its cache, or from a replica that lags.
-- KEYS: the key
-- ARGV: "digest" if the value's SHA-1 is wanted
-- Reply: { "absent" }, { "stored", value } or { "stored", value, digest }
local value = redis.call('GET', KEYS[1])
if not value then return { 'absent' } end
return { 'stored', value, ARGV[1] == 'digest' and redis.sha1hex(value) or nil }
