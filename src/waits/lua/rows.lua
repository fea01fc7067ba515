-- Adds a wait to the reply as a row, which src/waits/row.rs reads: its id, record, body, result and error, then a
-- count, and that many signals' data, one for each of its addresses that has any.
local record = require('record')
local reply = require('reply')
local signals = require('signals')
local store = require('store')

-- The most signal data in one row, not counting that of the signal that decided the wait.
local MAX_DATA_BYTES = 4 * 1024 * 1024

local rows = {}

-- The addresses whose data is left out: once the newest signals have used up the limit, all the older ones. The seal
-- of a signal of format 1 cannot be checked without its data, so that is always given.
local function omitted_from(wait)
  local omitted, heard, bytes, has_decider = {}, record.heard(wait), 0, wait.cause == 'signal'
  for at = #heard, 1, -1 do
    local address = heard[at]
    if has_decider and record.counts(address) then
      has_decider = false
    else
      bytes = bytes + (address.size or 0)
      omitted[address] = bytes > MAX_DATA_BYTES and not address.format1
    end
  end
  return omitted
end

function rows.add(wait)
  local id, omitted = wait.id, #wait.addresses > 1 and omitted_from(wait)
  local fields, with_data = { 'b:' .. id, 'r:' .. id, 'e:' .. id }, {}
  for _, address in ipairs(wait.addresses) do
    if address.seq and address.size then
      local field = not (omitted and omitted[address]) and signals.data_field(wait, address)
      with_data[#with_data + 1], fields[#fields + 1] = field, field or nil
    end
  end
  store.prefetch(fields)
  reply.add(id)
  reply.add(store.get('s:' .. id))
  for at = 1, 3 do
    reply.add(store.get(fields[at]))
  end
  reply.add(store.digits(#with_data))
  for _, field in ipairs(with_data) do
    -- Omitted data is empty. Data that has gone missing is a word that is not JSON, so the wait fails verification.
    reply.add(field and (store.get(field) or 'missing'))
  end
end

return rows
