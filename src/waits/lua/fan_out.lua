-- A fan-out has each wait of a closed round hear the round's signal. A round can be large, so this goes by batches.
local decide = require('decide')
local index = require('index')
local queue = require('queue')
local signals = require('signals')
local store = require('store')

local FAN_OUT_BATCH = 80

local fan_out = {}

local function has_heard(wait, digest, signal)
  for _, address in ipairs(wait.addresses) do
    if address.digest == digest and address.seq == signal.seq then return true end
  end
  return false
end

-- Does one batch, and gives how many of its waits heard the signal. If waits remain, it also gives the range of their
-- index entries, and schedules a chore, so that workers finish the fan-out if the signal's sender dies.
function fan_out.batch(digest, signal)
  local name = index.round_name(digest, signal.round)
  local from, to = index.in_time(digest, signal.round, signal.at)
  local entries = index.between(signal.cursor and '(a' .. name .. signal.cursor or from, to, FAN_OUT_BATCH + 1)
  local heard = 0
  for at, entry in ipairs(entries) do
    if at > FAN_OUT_BATCH or at > 1 and queue.is_spent() then
      -- The cursor is the last entry that was reached, without its round.
      signal.cursor = string.sub(entries[at - 1], #name + 2)
      signals.save(digest, signal)
      queue.schedule('o' .. name, queue.now)
      return heard, '[' .. entry, to
    end
    local wait = decide.load(index.id_in(entry))
    if wait and has_heard(wait, digest, signal) then heard = heard + 1 end
  end
  -- The batch may have left the signal unneeded, and so have dropped it.
  if signal.cursor and signals.of_round(digest, signal.round) == signal then
    signal.cursor = nil
    signals.save(digest, signal)
  end
  return heard
end

-- Does the next batch of a round whose fan-out is unfinished. Gives whether waits still remain.
function fan_out.resume(name)
  local digest, round = index.split_round_name(name)
  local signal = digest and signals.of_round(digest, round)
  store.remove('chores', 'o' .. name)
  return signal and signal.cursor and select(2, fan_out.batch(digest, signal)) ~= nil or false
end

return fan_out
