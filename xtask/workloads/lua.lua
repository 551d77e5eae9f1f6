-- Small programs that between them use the virtual machine, the collector, the compiler and the libraries.
local percent, prose = ...
math.randomseed(2024)

local function program(name, full_size, body)
  local results = table.pack(body(math.max(1, full_size * percent // 100)))
  print(string.format("%-12s %016x", name, checksum(table.concat(results, " "))))
end

program("calls", 70, function(rounds)
  local function ways(steps)
    if steps < 2 then return 1 end
    return ways(steps - 1) + ways(steps - 2)
  end
  local function total(first, ...)
    return first and first + total(...) or 0
  end
  local sum = 0
  for round = 1, rounds do
    sum = sum + ways(19 + round % 3)
    for i = 1, 500 do sum = sum + total(i, round, 3, 4, 5, 6) end
  end
  return sum
end)

program("springs", 4500, function(steps)
  local points = {}
  for i = 1, 60 do points[i] = { x = i, y = math.sin(i), vx = 0.0, vy = 0.0 } end
  for _ = 1, steps do
    for i = 2, #points do
      local a, b = points[i - 1], points[i]
      local dx, dy = b.x - a.x, b.y - a.y
      local length = math.sqrt(dx * dx + dy * dy)
      local pull = (length - 1) / length * 0.05
      a.vx, a.vy, b.vx, b.vy = a.vx + dx * pull, a.vy + dy * pull, b.vx - dx * pull, b.vy - dy * pull
    end
    for _, point in ipairs(points) do point.x, point.y = point.x + point.vx * 0.1, point.y + point.vy * 0.1 end
  end
  return string.format("%.9f %.9f", points[1].x, points[#points].y)
end)

program("integers", 1000000, function(limit)
  local composite, primes, hash = {}, 0, 0
  for i = 1, limit do composite[i] = false end
  for i = 2, limit do
    if not composite[i] then
      primes = primes + 1
      for multiple = i * i, limit, i do composite[multiple] = true end
    end
    hash = ((hash << 5 | hash >> 59) ~ i * 31 % 1021) + i // 3 & 0xffffffffffff
  end
  return primes, hash
end)

program("trees", 80, function(rounds)
  local function insert(node, key)
    if not node then return { key = key } end
    if key < node.key then return { key = node.key, left = insert(node.left, key), right = node.right } end
    return { key = node.key, left = node.left, right = insert(node.right, key) }
  end
  local function height(node)
    return node and 1 + math.max(height(node.left), height(node.right)) or 0
  end
  local heights = 0
  for round = 1, rounds do
    collectgarbage(round % 4 == 3 and "generational" or "incremental")
    local root
    for _ = 1, 600 do root = insert(root, math.random(1 << 20)) end
    heights = heights + height(root)
  end
  collectgarbage("incremental")
  return heights
end)

program("words", 1, function()
  local counts, words = {}, {}
  for word in prose:lower():gmatch("%a+") do counts[word] = (counts[word] or 0) + 1 end
  for word in pairs(counts) do words[#words + 1] = word end
  table.sort(words, function(a, b) return counts[a] > counts[b] or counts[a] == counts[b] and a < b end)
  local swapped, swaps = prose:gsub("(%w+), (%w+)", "%2, %1")
  local titled = prose:gsub("%f[%a]%l", string.upper)
  return table.concat(words, ","), swaps, swapped, titled:reverse(), utf8.len(prose)
end)

program("objects", 180000, function(count)
  local Vector = {}
  Vector.__index = Vector
  local function vector(x, y) return setmetatable({ x = x, y = y }, Vector) end
  function Vector.__add(a, b) return vector(a.x + b.x, a.y + b.y) end
  function Vector.__lt(a, b) return a:norm() < b:norm() end
  function Vector:norm() return self.x * self.x + self.y * self.y end
  local position, farthest = vector(0, 0), vector(0, 0)
  for _ = 1, count do
    position = position + vector(math.random(-2, 2), math.random(-2, 2))
    if farthest < position then farthest = position end
  end
  return farthest.x, farthest.y
end)

program("coroutines", 110000, function(count)
  local function map(source, transform)
    return coroutine.wrap(function()
      for value in source do coroutine.yield(transform(value)) end
    end)
  end
  local numbers = coroutine.wrap(function()
    for i = 1, count do coroutine.yield(i) end
  end)
  local sum, failures = 0, 0
  for value in map(map(numbers, function(n) return n * 3 end), function(n) return n % 1000 end) do
    local ok, result = pcall(function() return value % 7 == 0 and error({ value }) or value end)
    if ok then sum = sum + result else failures = failures + result[1] end
  end
  return sum, failures
end)

program("serialise", 220, function(rounds)
  local function serialise(value)
    if type(value) ~= "table" then return string.format("%q", value) end
    local parts = {}
    for i, element in ipairs(value) do parts[i] = serialise(element) end
    return "{" .. table.concat(parts, ", ") .. "}"
  end
  local sum = 0
  for _ = 1, rounds do
    local rows, lines = {}, { "local a, b = ..." }
    for i = 1, 100 do
      local start = math.random(#prose - 20)
      rows[i] = { i, prose:sub(start, start + 12), { math.random(1000), i % 2 == 0 } }
      lines[#lines + 1] = ("if a %% %d < b then a = a + %d else for i = 1, 2 do b = b ~ i end end"):format(i + 1, start)
    end
    local text = serialise(rows)
    assert(serialise(load("return " .. text)()) == text)
    local compiled = load(string.dump(load(table.concat(lines, "\n") .. " return a + b")))
    sum = sum ~ checksum(text) ~ string.unpack("<i8", string.pack(">i8", compiled(7, 40)))
  end
  return sum
end)

program("queues", 60000, function(count)
  local values, window = {}, {}
  for i = 1, count do values[i] = math.random(1 << 30) end
  for _, value in ipairs(values) do
    table.insert(window, #window // 2 + 1, value)
    if #window > 16 then table.remove(window, 1) end
  end
  table.sort(values)
  return values[1], values[count // 2 + 1], table.unpack(window)
end)
