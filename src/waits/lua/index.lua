-- The index is a sorted set in which all scores are 0, so entries sort as text, and a prefix selects a range. Each
-- entry ends with a wait's id, and its first letter says what it finds:
--   a<address><round><deadline><id>   the waits on an address
--   s<session><deadline><id>          a session's waits. A closed wait has "z" in place of its deadline
--   i<id>                             all waits
--   r<startedAt><id>                  the running waits whose leases have been renewed
-- A range ends at "~", which sorts after every character of an entry.
local store = require('store')

local index = {}

function index.sortable(ms)
  return string.format('%014d', ms)
end

function index.id_in(entry)
  return string.sub(entry, -32)
end

function index.round_name(digest, round)
  return string.format('%s%010d', digest, round)
end

function index.split_round_name(name)
  local digest, round = string.match(name, '^(%x+)(%d%d%d%d%d%d%d%d%d%d)$')
  return digest, round and tonumber(round)
end

-- A wait's entry in a round. Entries sort by deadline, so those that a signal reached in time are a range.
function index.address_entry(wait, address)
  return string.format('a%s%010d%014d%s', address.digest, address.round, address.deadline or wait.deadline, wait.id)
end

-- The range of a round's entries whose deadlines are after `time`.
function index.in_time(digest, round, time)
  local start = 'a' .. index.round_name(digest, round)
  return '[' .. start .. index.sortable(time + 1), '(' .. start .. '~'
end

-- A session's open waits sort by deadline, so its quota is the size of a range. Its closed ones come after them.
function index.session_entry(wait)
  local is_closed = wait.status == 'done' or wait.status == 'cancelled'
  return 's' .. wait.session .. (is_closed and 'z' or index.sortable(wait.deadline)) .. wait.id
end

-- An erased or unreadable wait has no session.
function index.join_session(wait)
  if wait.session then store.add('index', index.session_entry(wait)) end
end

function index.leave_session(wait)
  if wait.session then store.remove('index', index.session_entry(wait)) end
end

-- A wait has this entry from its lease's first renewal, so that the longest run can be found without a scan.
function index.long_run_entry(wait)
  return 'r' .. index.sortable(wait.startedAt) .. wait.id
end

function index.between(from, to, limit)
  return store.query('ZRANGEBYLEX', 'index', from, to, 'LIMIT', '0', store.digits(limit))
end

function index.has_any(from, to)
  return #index.between(from, to, 1) > 0
end

-- The entries that start with `prefix`, from the one after `cursor` if there is one.
function index.page(prefix, cursor, limit)
  return index.between(cursor and '(' .. cursor or '[' .. prefix, '(' .. prefix .. '~', limit)
end

return index
