-- Keeps a process whose seal keys are not the queue's from storing or claiming anything. A key's id is a digest that
-- tells nothing of the key. The queue lists the ids that it has learnt, oldest first.
local queue = require('queue')

local MAX_KEYS = 32
local SAMPLES_OF_A_STATUS = 3

local seal_keys = {}
local request, state = queue.request, queue.state
local is_accepted, has_given_samples = false, false

local function has(list, wanted)
  for _, item in ipairs(list) do
    if item == wanted then return true end
  end
  return false
end

-- Adds the caller's other keys to the queue's list. A caller that holds one of the queue's keys is trusted with this,
-- which is how a rotation brings in a new key. A retired key is added again only if the caller seals with it, which
-- means that it is the caller's first.
local function learn()
  state.keyIds = state.keyIds or {}
  for at = math.min(#request.keyIds, MAX_KEYS), 1, -1 do
    local may_learn = at == 1 or not has(state.retiredKeyIds or {}, request.keyIds[at])
    if may_learn and not has(state.keyIds, request.keyIds[at]) then
      state.keyIds[#state.keyIds + 1] = request.keyIds[at]
      if #state.keyIds > MAX_KEYS then table.remove(state.keyIds, 1) end
      if queue.version == '2' then queue.save() end
    end
  end
end

-- Adds a few sealed waits of each status to the reply, for the caller to try its keys on. Gives whether there was any.
local function give_samples()
  local record, reply, store = require('record'), require('reply'), require('store')
  for _, status in ipairs(record.STATUSES) do
    for _, id in ipairs(store.query('ZRANGE', status, store.digits(-SAMPLES_OF_A_STATUS), '-1')) do
      local wait = record.read(id)
      if wait and wait.seal and not (has_given_samples and reply.is_full()) then
        require('rows').add(wait)
        has_given_samples = true
      end
    end
  end
  return has_given_samples
end

-- Gives the result that refuses an operation, or nil if it may run.
function seal_keys.check(operation)
  local sealing = request.keyIds and 'sealed' or 'plain'
  if queue.sealing == '' then
    -- The first park or signal decides whether the queue is sealed.
    if not operation.adds_data then return nil end
    queue.sealing, is_accepted = sealing, true
    if request.keyIds then learn() end
  end
  if queue.sealing ~= sealing then return { refused = queue.sealing } end
  if is_accepted or not request.keyIds then return nil end

  if state.keyIds then
    for _, id in ipairs(request.keyIds) do
      is_accepted = is_accepted or has(state.keyIds, id)
    end
    if not is_accepted then return { refused = 'otherKeys' } end
  elseif not request.hasProvenKeys then
    -- Format 1 kept no ids. So the caller must first find a stored seal that its keys verify, if there is any.
    return (has_given_samples or give_samples()) and { refused = 'unproven' } or nil
  end
  learn()
end

-- Retires the queue's keys that are older than all of this worker's. The worker would take whatever they seal for a
-- forgery, so from now on a process that holds only those keys is refused.
function seal_keys.retire_dropped()
  while state.keyIds and #state.keyIds > 1 and not has(request.keyIds, state.keyIds[1]) do
    state.retiredKeyIds = state.retiredKeyIds or {}
    table.insert(state.retiredKeyIds, 1, table.remove(state.keyIds, 1))
    state.retiredKeyIds[MAX_KEYS + 1] = nil
    queue.save()
  end
end

-- Whether the queue has a key that the caller lacks, and that is newer than one of the caller's own.
function seal_keys.is_behind()
  local holds_older = false
  for _, id in ipairs(state.keyIds or {}) do
    local holds = has(request.keyIds, id)
    if holds_older and not holds then return true end
    holds_older = holds
  end
end

return seal_keys
