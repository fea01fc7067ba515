-- Parks a wait, unless it exists or its session is at its quota.
-- Arguments: id, session, condition, quota if there is one; the body, as its text
-- Result: status and perhaps duplicate; or observed, if the quota refuses
local decide = require('decide')
local index = require('index')
local listen = require('listen')
local queue = require('queue')
local store = require('store')

local function run(args)
  local id = args.id
  local fields = { 's:' .. id, 't:' .. id }
  for at, address in ipairs(args.condition.addresses) do
    fields[at + 2] = 'a:' .. address.digest
  end
  store.prefetch(fields)
  local existing = store.get(fields[1]) and decide.load(id)
  local status = existing and existing.status or store.get(fields[2])
  if status then return { status = status, duplicate = true } end

  if args.quota then
    local session = 's' .. args.session
    local count =
      store.query('ZLEXCOUNT', 'index', '[' .. session .. index.sortable(queue.now + 1), '(' .. session .. 'z')
    if count >= args.quota then return { observed = count + 1 } end
  end

  local wait = { id = id, session = args.session, seq = queue.next_seq(), parkedAt = queue.now, addresses = {} }
  store.put('b:' .. id, queue.text(1))
  store.add('index', 'i' .. id)
  listen.begin(wait, args.condition)
  return { status = wait.status }
end

return { run = run, writes = true, needs_keys = true, adds_data = true }
