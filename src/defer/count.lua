-- Counters as INCR reads them. Included before park.lua and commit.lua.

-- The number in a reply of GET: 0 for no key, nil for junk. Past 15 digits a Lua number would round it.
local function read_count(value)
  if not value or value == '0' then return 0 end
  if type(value) == 'string' and #value <= 15 and string.find(value, '^%-?[1-9]%d*$') then return tonumber(value) end
end

local function not_a_count()
  return redis.error_reply('ERR value is not an integer or out of range')
end
