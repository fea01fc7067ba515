-- Reads a page of waits, from the narrowest source that the filters allow.
-- ARGV: the format's version, the cursor, session, address, status; each but the first may be ""
-- Reply: "page <cursor>", the cursor being "" at the end, then the rows
local cursor, session, address, status = ARGV[2], ARGV[3], ARGV[4], ARGV[5]
local PAGE = 100

-- The rank after a score and an id, which may have left the set. Many ids can share a score, so it bisects them.
local function rank_after(set, score, id)
  local low, high = redis.call('ZCOUNT', set, '-inf', '(' .. score), redis.call('ZCOUNT', set, '-inf', score)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if redis.call('ZRANGE', set, middle, middle)[1] <= id then
      low = middle + 1
    else
      high = middle
    end
  end
  return low
end

-- Each is a cursor, and ends with an id.
local places, found_in = {}, nil
local prefix = (address ~= '' and 'a' .. address) or (session ~= '' and 's' .. session) or (status == '' and 'i')
if prefix then
  places =
    redis.call('ZRANGEBYLEX', index, '(' .. (cursor ~= '' and cursor or prefix), '(' .. prefix .. '~', 'LIMIT', 0, PAGE)
else
  local rank = cursor == '' and 0 or rank_after(sets[status], string.match(cursor, '^([^:]*):(.*)$'))
  local pairs_of = redis.call('ZRANGE', sets[status], rank, rank + PAGE - 1, 'WITHSCORES')
  for at = 1, #pairs_of, 2 do
    places[#places + 1] = pairs_of[at + 1] .. ':' .. pairs_of[at]
  end
  found_in = status
end

local reply, bytes = { 'page ' .. (#places == PAGE and places[PAGE] or '') }, 0
for _, place in ipairs(places) do
  local wait = load(string.sub(place, -32), found_in)
  if wait and (status == '' or wait.status == status) and (session == '' or wait.session == session) then
    bytes = bytes + append_row(reply, wait)
  end
  if bytes > REPLY_BYTES then
    reply[1] = 'page ' .. place
    break
  end
end
return reply
