-- Sets up the globals of the in-memory store's Lua. Gives the function that calls a script.
local redis_pcall = ...

redis = { pcall = redis_pcall }

function redis.call(...)
  local reply = redis_pcall(...)
  if type(reply) == 'table' and reply.err then error(reply) end
  return reply
end

function redis.error_reply(message)
  return { err = message }
end

KEYS, ARGV = {}, {}

-- Lua 5.4 has it only in `table`.
unpack = unpack or table.unpack

-- Redis refuses a script that reads a global which does not exist, or makes one.
local function refuse(_, name)
  error("Script attempted to access nonexistent global variable '" .. name .. "'", 2)
end
setmetatable(_G, { __index = refuse, __newindex = refuse })

return function(script, keys, arguments)
  KEYS, ARGV = keys, arguments
  local is_ok, reply = pcall(script)
  KEYS, ARGV = {}, {}
  if is_ok or type(reply) == 'table' then return reply end
  return { err = 'ERR ' .. tostring(reply) }
end
