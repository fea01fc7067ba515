-- Makes a dead wait ready, with fresh attempts and cycles.
-- ARGV: the format's version, id
-- Reply: "changed" or "unchanged"
if answered then return answered end
proceed_even_if_full()
local wait = load(ARGV[2])
if not wait or wait.status ~= 'dead' then return answer('unchanged') end

wait.cycle, wait.attempt, wait.lost = 1, 0, '0'
redis.call('HDEL', records, 'e:' .. wait.id)
move(wait, 'ready', now)
return answer('changed')
