-- "min" is the part of the standard library that every version of Lua has.
std = 'min'
read_globals = { 'redis', 'cjson', 'KEYS', 'ARGV', 'unpack' }
max_line_length = 120

-- It makes the globals that scripts read.
files['src/store/prelude.lua'] = { globals = { 'redis', 'KEYS', 'ARGV', 'unpack' }, read_globals = { 'table.unpack' } }

-- values.lua is joined to the front of the others.
files['src/defer'] = { read_globals = { 'read_text', 'read_count', 'not_a_count' } }
files['src/defer/values.lua'] = { ignore = { '211' } }
