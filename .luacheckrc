-- "min" is the part of the standard library that every version of Lua has.
std = 'min'
read_globals = { 'redis', 'cjson', 'KEYS', 'ARGV', 'unpack' }
max_line_length = 120

-- It makes the globals that scripts read.
files['src/store/prelude.lua'] = { globals = { 'redis', 'KEYS', 'ARGV', 'unpack' }, read_globals = { 'table.unpack' } }

-- count.lua is joined to the front of the other two.
files['src/defer/count.lua'] = { ignore = { '211/read_count', '211/not_a_count' } }
files['src/defer/park.lua'] = { read_globals = { 'read_count', 'not_a_count' } }
files['src/defer/commit.lua'] = files['src/defer/park.lua']
