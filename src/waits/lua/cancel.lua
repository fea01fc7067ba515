-- Cancels a wait that is waiting, ready or dead.
-- ARGV: the format's version, id, retention
-- Reply: "changed" or "unchanged"
if answered then return answered end
proceed_even_if_full()
local wait = load(ARGV[2])
if not wait or not (wait.status == 'waiting' or wait.status == 'ready' or wait.status == 'dead') then
  return answer('unchanged')
end

-- Round 0 is never signalled, so that a signal does not count this wait among those that it released.
if wait.status == 'waiting' then
  leave_round(wait)
  wait.round = 0
  redis.call('ZADD', index, 0, address_entry(wait))
end
close(wait, 'cancelled', tonumber(ARGV[3]))
return answer('changed')
