-- Reads stored values. Included before each of the other scripts.

-- A key of another type holds no text, and gives true as a second result.
local function read_text(key)
  local value = redis.pcall('GET', key)
  if type(value) ~= 'table' then return value end
  return not string.find(value.err, 'WRONGTYPE', 1, true) and redis.call('GET', key), true
end

-- A counter as INCR reads it: 0 for no key, nil for junk. Past 15 digits a Lua number would round it.
local function read_count(value)
  if not value or value == '0' then return 0 end
  if type(value) == 'string' and #value <= 15 and string.find(value, '^%-?[1-9]%d*$') then return tonumber(value) end
end

local function not_a_count()
  return redis.error_reply('ERR value is not an integer or out of range')
end
