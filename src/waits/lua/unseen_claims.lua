-- Deals with a claim whose reply did not reach the worker.
local attempts = require('attempts')
local claims = require('claims')
local record = require('record')
local rows = require('rows')
local store = require('store')

local unseen_claims = {}

-- Hands back the waits of a claim that the worker never heard of. Gives whether there were any.
function unseen_claims.undo(claim, worker)
  local lease, has_undone = claims.lease_of(worker, claim.number), false
  for _, id in ipairs(claim.ids) do
    local wait = record.read(id)
    has_undone = wait and attempts.undo_claim(wait, worker, lease, worker.undoDelayMs) or has_undone
  end
  return has_undone
end

-- Answers an exchange that a client has sent twice with the waits that it claimed the first time. A wait whose lease
-- has expired meanwhile is handed back instead, since no handler saw it.
--
-- The network may be cutting the reply off for its size, and the client would then resend the exchange for ever. So the
-- waits are repeated only once. After that `isWithheld` tells the worker to count the exchange as failed, and its next
-- exchange undoes the claim.
function unseen_claims.repeat_last(claim, worker, result)
  result.isWithheld = claim.isRepeated
  if claim.isRepeated or #claim.ids == 0 then return end
  claim.isRepeated = true
  store.put('l:' .. worker.id, claim)
  local lease = claims.lease_of(worker, claim.number)
  for _, id in ipairs(claim.ids) do
    local wait = record.read(id)
    if wait and wait.status == 'running' and wait.lease == lease then
      rows.add(wait)
    elseif wait then
      attempts.undo_claim(wait, worker, lease, 0)
    end
  end
end

return unseen_claims
