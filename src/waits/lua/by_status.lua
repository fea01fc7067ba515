-- Reads a status's set a page at a time. A "place" is a position in the set, written as "<score>:<id>".
local store = require('store')

local by_status = {}

-- The rank of the first member after a place. The place's own wait may have left the set, and many waits can share a
-- score, so this does a binary search by id among those with the same score.
local function rank_after(status, place)
  local score, id = string.match(place, '^([^:]*):(.*)$')
  local low = store.query('ZCOUNT', status, '-inf', '(' .. score)
  local high = store.query('ZCOUNT', status, '-inf', score)
  while low < high do
    local middle = store.digits(math.floor((low + high) / 2))
    if store.query('ZRANGE', status, middle, middle)[1] <= id then
      low = tonumber(middle) + 1
    else
      high = tonumber(middle)
    end
  end
  return low
end

-- The places after `place`, or from the start, whose scores are at most `max_score`.
function by_status.page(status, place, limit, max_score)
  local places, rank = {}, place and rank_after(status, place) or 0
  local members = store.query('ZRANGE', status, store.digits(rank), store.digits(rank + limit - 1), 'WITHSCORES')
  for at = 1, #members, 2 do
    if tonumber(members[at + 1]) <= (max_score or math.huge) then
      places[#places + 1] = members[at + 1] .. ':' .. members[at]
    end
  end
  return places
end

return by_status
