-- Reads stored JSON without trusting it. Fields that a shape does not name are kept, for a later release to use.
local shape = {}

-- Whether the fields that `types` names have those types, and those that `required` lists are there.
function shape.fits(record, types, required)
  if type(record) ~= 'table' then return false end
  local type = type
  for field, value in pairs(record) do
    local expected = types[field]
    if expected and type(value) ~= expected then return false end
    -- Lua 5.4 refuses to format a number that is not an integer of 64 bits.
    if expected == 'number' and (value % 1 ~= 0 or value >= 1e16 or value <= -1e16) then return false end
  end
  for at = 1, #required do
    if record[required[at]] == nil then return false end
  end
  return true
end

-- The record in a text, or nil if there is none of this shape.
function shape.decode(text, types, required)
  if not text then return nil end
  local is_json, record = pcall(cjson.decode, text)
  return is_json and shape.fits(record, types, required) and record or nil
end

return shape
