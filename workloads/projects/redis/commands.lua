-- commands.lua train|test: prints a client's commands, in Redis's protocol. No reply depends on the clock or on a hash
-- table's order. The training input is a cache with queues and rankings. The test has another mix, and more commands.
math.randomseed(arg[1] == "train" and 1 or 2)
local random = math.random

local function key(prefix, count)
  return prefix .. ":" .. random(random(count))
end

local function value(longest)
  return ("v%x"):format(random(1 << 30)):rep(random(longest))
end

-- Each has its weights in the training input and in the test, and then gives a command.
-- stylua: ignore
local COMMANDS <const> = {
  { 20, 10, function() return "SET", key("page", 20000), value(8) end },
  { 30, 20, function() return "GET", key("page", 30000) end },
  { 8, 4, function() return "INCR", key("hits", 2000) end },
  { 6, 8, function() return "LPUSH", key("queue", 200), value(3) end },
  { 5, 6, function() return "RPOP", key("queue", 200) end },
  { 2, 4, function() return "LRANGE", key("queue", 200), 0, 15 end },
  { 6, 10, function() return "HSET", key("user", 3000), key("field", 20), value(2) end },
  { 6, 8, function() return "HGET", key("user", 3000), key("field", 20) end },
  { 5, 3, function() return "SADD", key("tags", 300), random(2000) end },
  { 3, 3, function() return "SISMEMBER", key("tags", 300), random(2000) end },
  { 5, 8, function() return "ZADD", key("rank", 20), random(100000), key("player", 5000) end },
  { 2, 4, function() return "ZRANGE", key("rank", 20), 0, 9 end },
  { 2, 2, function() return "DEL", key("page", 20000) end },
  { 0, 3, function() return "MGET", key("page", 20000), key("page", 20000), key("hits", 2000) end },
  { 0, 2, function() return "APPEND", key("log", 500), value(2) end },
  { 0, 2, function() return "ZRANK", key("rank", 20), key("player", 5000) end },
  { 0, 2, function() return "EXPIRE", key("page", 20000), 1000 end },
}

local drawn = {}
for _, command in ipairs(COMMANDS) do
  for _ = 1, command[arg[1] == "train" and 1 or 2] do
    drawn[#drawn + 1] = command[3]
  end
end
for _ = 1, 200000 do
  local words = { drawn[random(#drawn)]() }
  io.write("*", #words, "\r\n")
  for _, word in ipairs(words) do
    io.write("$", #tostring(word), "\r\n", word, "\r\n")
  end
end
-- The server closes the connection after its last reply. If the client did, the server would drop those still unsent.
io.write("*1\r\n$4\r\nQUIT\r\n")
