-- The texts that a script gives back. The first is kept free for the answer's JSON, which main.lua fills in last.
local reply = { texts = { '' } }

-- A reply takes no further wait once it is this large.
local MAX_BYTES = 4 * 1024 * 1024
local bytes = 0

function reply.add(text)
  reply.texts[#reply.texts + 1] = text or ''
  bytes = bytes + (text and #text or 0)
end

function reply.is_full(max_bytes)
  return bytes >= (max_bytes or MAX_BYTES)
end

return reply
