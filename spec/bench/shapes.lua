-- Profiles of odd shapes, on which a careless algorithm is quadratic. Each `write` gives text of the size asked for.

local function record(file, context, count, body)
  file:write(("[%s]:%d:%d\n 1: %d\n"):format(context, count, count, count), body or "")
end

-- Counts that vary, so that a policy inlines some calls and declines others.
local function count_of(i)
  return 1 + i * 7919 % 1000
end

-- A line offset has 16 bits, so the discriminator holds the rest.
local function site_of(i)
  local line, discriminator = 2 + i // 100, i % 100
  return discriminator == 0 and tostring(line) or line .. "." .. discriminator
end

return {
  {
    name = "callees",
    title = "Callees under one caller",
    size = 100000,
    write = function(file, size)
      record(file, "main", 1000)
      for i = 1, size do
        record(file, ("main:%s @ f%d"):format(site_of(i), i), count_of(i))
      end
    end,
  },
  {
    name = "targets",
    title = "Targets of one indirect call",
    size = 100000,
    write = function(file, size)
      record(file, "main", 1000, " 2: 1000")
      for i = 1, size do
        file:write((" f%d:%d"):format(i, count_of(i)))
      end
      file:write("\n")
      for i = 1, size do
        record(file, "main:2 @ f" .. i, count_of(i))
      end
    end,
  },
  {
    name = "contexts",
    title = "Contexts of one function",
    size = 100000,
    write = function(file, size)
      for i = 1, size do
        record(file, "f" .. i, 1)
        -- Half are cold, and each adds a line of its own to the base that they fold into.
        record(file, ("f%d:2 @ leaf"):format(i), i % 2 == 0 and 1 or 100000000, (" %s: 1\n"):format(site_of(size - i)))
      end
    end,
  },
  {
    name = "cycle",
    title = "Functions in one call cycle",
    size = 10000,
    write = function(file, size)
      for i = 1, size do
        local callee = "f" .. i % size + 1
        record(file, "f" .. i, count_of(i), (" 2: %d %s:%d\n"):format(count_of(i), callee, count_of(i)))
        record(file, ("f%d:2 @ %s"):format(i, callee), count_of(i))
      end
    end,
  },
  {
    name = "chain",
    title = "Depth of a chain, sampled at each level",
    size = 10000,
    -- As text, its indentation alone is quadratic.
    extbinary = true,
    write = function(file, size)
      file:write(("f0:%d:1000\n 1: 1000\n"):format(1000 * (size + 1)))
      for depth = 1, size do
        local indent = (" "):rep(depth)
        file:write(indent, ("2: f%d:%d\n"):format(depth, 1000 * (size + 1 - depth)), indent, " 1: 1000\n")
      end
    end,
  },
  {
    name = "recursion",
    title = "Depth of a marked recursion, sampled at its end",
    size = 10000,
    extbinary = true,
    write = function(file, size)
      file:write("main:1000:1000\n")
      for depth = 1, size do
        file:write((" "):rep(depth), "1: step:1000\n")
      end
      file:write((" "):rep(size), " 1: 1000\n")
      for depth = size, 1, -1 do
        file:write((" "):rep(depth), " !Attributes: 2\n")
      end
    end,
  },
  {
    name = "gaps",
    title = "Depth of 20 chains, sampled at their ends",
    size = 10000,
    write = function(file, size)
      for chain = 1, 20 do
        local frames = {}
        for depth = 1, size do
          frames[depth] = ("f%d_%d"):format(chain, depth)
        end
        record(file, frames[1], 1000)
        record(file, table.concat(frames, ":2 @ "), 1000)
      end
    end,
  },
  {
    name = "lines",
    title = "Body lines in falling order",
    size = 1000000,
    write = function(file, size)
      record(file, "main", 1000)
      for i = size, 1, -1 do
        file:write((" %s: %d\n"):format(site_of(i), count_of(i)))
      end
    end,
  },
}
