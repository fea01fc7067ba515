-- Reads two keys on the master. A client may answer a plain GET from its cache, or from a replica that lags.
-- Reply: "read", then each key's text and SHA-1, which are empty if it has none
local first, second = read_text(KEYS[1]), (read_text(KEYS[2]))
return {
  'read',
  first or '',
  first and redis.sha1hex(first) or '',
  second or '',
  second and redis.sha1hex(second) or '',
}
