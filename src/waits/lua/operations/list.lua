-- Reads a page of waits, from the narrowest source that the filters allow.
-- Arguments: limit; perhaps address, session, idPrefix and status; cursor, after the first page
-- Result: the rows; cursor, unless this is the end; isFull, if the page was cut short for its size
--
-- A cursor holds the last place that was reached. It also holds the queue's sequence number and the set's highest
-- score at the first page: what joins the selection after that is left out, so that a listing always ends.
local by_status = require('by_status')
local decide = require('decide')
local index = require('index')
local queue = require('queue')
local record = require('record')
local reply = require('reply')
local rows = require('rows')
local store = require('store')

-- How many waits a script looks at, to find those that match.
local SCAN = 100

-- A wait also has entries for the signals of its earlier cycles, and is not listed by those.
local function is_current_entry(wait, entry)
  for _, address in ipairs(wait.addresses) do
    if not address.past and index.address_entry(wait, address) == entry then return true end
  end
  return #wait.addresses == 0
end

-- The wait at a place, if it belongs on the page.
local function select_wait(args, cursor, place, is_by_id)
  local wait = record.read(index.id_in(place))
  if not wait or args.address and not is_current_entry(wait, place) then return nil end
  -- A deferral or a rescheduling moves a wait in every order but that of ids. In those orders, a wait that has moved
  -- since the first page is left out, so that the listing cannot keep meeting it.
  if (not is_by_id and wait.movedSeq or wait.seq or 0) > cursor.seq then return nil end
  decide.catch_up(wait)
  local id_prefix = args.idPrefix or ''
  local matches = (args.status or wait.status) == wait.status
    and (args.session or wait.session) == wait.session
    and string.sub(wait.id, 1, #id_prefix) == id_prefix
  return matches and wait or nil
end

local function run(args)
  local prefix = args.address and 'a' .. args.address
    or args.session and 's' .. args.session
    or (args.idPrefix or not args.status) and 'i' .. (args.idPrefix or '')
  local cursor = args.cursor
    or { seq = queue.state.seq, maxScore = not prefix and store.score_at(args.status, '-1') or nil }
  local is_by_id, place = prefix and string.sub(prefix, 1, 1) == 'i', cursor.place
  local is_its_own = not place or string.find(place, prefix and '^' .. prefix or '^%-?%d+:')
  if not is_its_own then return { isForeignCursor = true } end

  local places = prefix and index.page(prefix, place, SCAN + 1)
    or by_status.page(args.status, place, SCAN + 1, cursor.maxScore)
  local count = 0
  for at, next_place in ipairs(places) do
    if at > SCAN or count == args.limit or at > 1 and (reply.is_full() or queue.is_spent()) then
      cursor.place = places[at - 1]
      return { cursor = cursor, isFull = reply.is_full() or nil }
    end
    local wait = select_wait(args, cursor, next_place, is_by_id)
    if wait then
      rows.add(wait)
      count = count + 1
    end
  end
  return {}
end

return { run = run }
