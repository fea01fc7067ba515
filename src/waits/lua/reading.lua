-- The operations that only read.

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

-- Result: the rows of up to `limit` waits whose notices are due
function operations.due_notices(limit)
  return match(operations.load('whole', due_members('notices', limit)), '%d+(.*)')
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
-- with a binary search among them. With a negative limit, it reads back from that place.
-- Texts: up to `limit` ids, each followed by its score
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
  local first, last = max(min(low, low + limit), 0), max(low, low + limit) - 1
  return last < 0 and '' or operations.command('ZRANGE', set, { digits(first), digits(last), 'WITHSCORES' })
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
