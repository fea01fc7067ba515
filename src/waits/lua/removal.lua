-- Deletes what a wait holds: all of it when its retention ends, or what users wrote when it is erased.
local history = require('history')
local index = require('index')
local queue = require('queue')
local signal_cleanup = require('signal_cleanup')
local store = require('store')

local removal = {}

-- Deletes the wait's texts, and its place on its addresses and in its session.
function removal.drop_contents(wait)
  local addresses = wait.addresses
  for _, address in ipairs(addresses) do
    signal_cleanup.discard(wait, address)
  end
  index.leave_session(wait)
  store.put('b:' .. wait.id, false)
  store.put('r:' .. wait.id, false)
  store.put('e:' .. wait.id, false)
  wait.addresses, wait.session, wait.need, wait.seal = {}, nil, nil, nil
  -- Each address costs a look at its round.
  queue.spend(#addresses)
end

-- Removes a closed wait. While a signal that it heard is remembered, parking it again would run it a second time. So
-- until then a tombstone, `t:<id>`, makes such a park a duplicate.
function removal.remove(wait)
  removal.drop_contents(wait)
  history.remove(wait)
  store.remove(wait.status, wait.id)
  store.remove('index', 'i' .. wait.id)
  store.put('s:' .. wait.id, false)
  if (wait.duplicateUntil or 0) > queue.now then
    store.put('t:' .. wait.id, wait.status)
    queue.schedule('t' .. wait.id, wait.duplicateUntil)
  end
end

return removal
