-- The operations that only read. An operation is given its arguments, and gives its result as a line of words.
local operations = {}

-- The reply's texts. The first is kept for the results.
local reply, reply_bytes = { '' }, 0

local function give(text)
  reply[#reply + 1], reply_bytes = text or '', reply_bytes + (text and #text or 0)
end

-- Gives a wait as a row, which row.rs reads. `depth` is "state", "brief" for a small body too, or "whole" for the body,
-- the result, and each signal's name and data. If the data is over 4 MiB in all, the caller chooses which to fetch.
local function give_row(wait, depth)
  local id, count_before, fields, data_bytes = wait.id, #reply, {}, 0
  give(encode(wait))
  if depth == 'brief' and redis.call('HSTRLEN', RECORDS, 'b:' .. id) <= 16384 then give(get('b:' .. id)) end
  if depth == 'whole' then
    give(get('b:' .. id))
    give(wait.status == 'done' and get('r:' .. id))
    for _, _, stamp in gmatch(wait.slots, SLOT) do
      local _, _, size, name = match(stamp, STAMP)
      if name and size ~= '0' then
        fields[#fields + 1], data_bytes = name, data_bytes + size
      end
    end
    for at = 1, data_bytes <= 4194304 and #fields or 0 do
      give(fields[at])
      give(get('d:' .. fields[at]))
    end
  end
  return ' ' .. id .. ' ' .. digits(#reply - count_before)
end

-- Result: how many of the ids it has looked at, and the rows of those that exist
function operations.load(depth, ids)
  local rows, count = {}, 0
  for _, id in ipairs(ids) do
    if count > 0 and (budget <= 0 or reply_bytes >= request.replyBytes) then break end
    local wait = load(id)
    rows[#rows + 1], count = wait and give_row(wait, depth) or '', count + 1
  end
  return digits(count) .. concat(rows)
end

-- Sends one command that reads. Result: a number, or else texts
function operations.command(name, key, arguments)
  local answer = redis.call(name, fresh(key), unpack(arguments))
  budget = budget - 0.25
  if type(answer) == 'number' then return digits(answer) end
  if type(answer) ~= 'table' then answer = { answer } end
  if type(answer[2]) == 'table' then
    give(answer[1])
    answer = answer[2]
  end
  for _, text in ipairs(answer) do
    give(text)
  end
  return ''
end

-- Reads a set from after a score and an id. That wait may have left the set, and many can share a score, so this begins
-- with a binary search among them. Texts: up to `limit` ids, each followed by its score
function operations.after(set, score, id, limit)
  local key = fresh(set)
  local low, high = redis.call('ZCOUNT', key, '-inf', '(' .. score), redis.call('ZCOUNT', key, '-inf', score)
  while low < high do
    local middle = math.floor((low + high) / 2)
    if redis.call('ZRANGE', key, digits(middle), digits(middle))[1] <= id then
      low = middle + 1
    else
      high = middle
    end
  end
  return operations.command('ZRANGE', set, { digits(low), digits(low + limit - 1), 'WITHSCORES' })
end

-- For this long after Redis refused a message, sleepers poll as if they had no subscriber.
local function is_publish_refused()
  return queue.publishRefusedAt > 0 and queue.publishRefusedAt + 600000 > now
end

local function use_channel(channel)
  if get('channel') ~= channel then put('channel', channel) end
  is_changed = true
end

-- For `outcome`. With a channel, it asks for the ids of the waits that end in the next `ms`, which is a write.
-- Result: 1 if such messages will come, then the position, from 0, of each id that is not open
function operations.watch(ids, channel, ms)
  local is_open, words = {}, { '0' }
  for _, set in ipairs({ 'waiting', 'ready', 'timedOut', 'running' }) do
    for at, score in ipairs(redis.call('ZMSCORE', fresh(set), unpack(ids))) do
      is_open[at] = is_open[at] or score
    end
  end
  for at = 1, #ids do
    if not is_open[at] then words[#words + 1] = digits(at - 1) end
  end
  budget = budget - #ids / 16
  if channel and is_current and stored_format ~= '' then
    use_channel(channel)
    queue.watchUntil = max(queue.watchUntil, now + ms)
    words[1] = is_publish_refused() and '0' or '1'
  end
  return concat(words, ' ')
end
