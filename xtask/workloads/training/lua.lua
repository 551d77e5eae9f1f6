-- A game's scripts: puzzles, path finding, physics, actors, an index of some source text, and saved settings.
local source = ...
math.randomseed(7)

local function queens(size)
  local columns, rising, falling = {}, {}, {}
  local function place(row)
    if row > size then return 1 end
    local found = 0
    for column = 1, size do
      if not (columns[column] or rising[row + column] or falling[row - column + size]) then
        columns[column], rising[row + column], falling[row - column + size] = true, true, true
        found = found + place(row + 1)
        columns[column], rising[row + column], falling[row - column + size] = false, false, false
      end
    end
    return found
  end
  return place(1)
end
assert(queens(8) == 92)

local Heap = {}
Heap.__index = Heap
function Heap:push(entry)
  local at = #self + 1
  while at > 1 and entry < self[at // 2] do self[at], at = self[at // 2], at // 2 end
  self[at] = entry
end
function Heap:pop()
  local top, last, at = self[1], table.remove(self), 1
  while at * 2 <= #self do
    local child = at * 2
    if child < #self and self[child + 1] < self[child] then child = child + 1 end
    if not (self[child] < last) then break end
    self[at], at = self[child], child
  end
  if #self > 0 then self[at] = last end
  return top
end

local Step = { __lt = function(a, b) return a.cost < b.cost end }
local function cheapest_path(side)
  local tolls, open = {}, setmetatable({}, Heap)
  for cell = 1, side * side do tolls[cell] = math.random(9) end
  open:push(setmetatable({ cell = 1, cost = 0 }, Step))
  while true do
    local step = open:pop()
    if step.cell == side * side then return step.cost end
    for _, offset in ipairs { 1, -1, side, -side } do
      local cell = step.cell + offset
      if tolls[cell] and math.abs((cell - 1) % side - (step.cell - 1) % side) <= 1 then
        open:push(setmetatable({ cell = cell, cost = step.cost + tolls[cell], from = step }, Step))
        tolls[cell] = false
      end
    end
  end
end
assert(cheapest_path(110) > 0)

local balls = {}
for i = 1, 200 do balls[i] = { height = i / 3, speed = 0.0, spin = math.cos(i) } end
for _ = 1, 300 do
  for i = 1, #balls do
    local ball = balls[i]
    ball.speed = ball.speed - 9.81 * 0.02 - ball.speed * ball.spin ^ 2 / 50
    ball.height = ball.height + ball.speed * 0.02
    if ball.height < 0 then ball.height, ball.speed = -ball.height, math.min(-ball.speed * 0.8, 20.5) end
  end
end

local actors, mail = {}, 0
for id = 1, 40 do
  actors[id] = coroutine.create(function(...)
    local state = select("#", ...) + id
    while true do
      state = (state * 75 + 74) % 65537 ~ (state >> 3) & 0xff
      local delivered = pcall(function(code) assert(code % 11 ~= 0, "lost") end, state)
      mail = mail + coroutine.yield(delivered and 1 or 0)
    end
  end)
end
for turn = 1, 400 do
  for _, actor in ipairs(actors) do assert(coroutine.resume(actor, turn)) end
end

local uses, names, listing = {}, {}, {}
for line in source:gmatch("[^\n]+") do
  local code = line:gsub("/%*.-%*/", ""):match("^%s*(.*)")
  for name in code:gmatch("[%a_][%w_]*") do
    if not uses[name] then uses[name], names[#names + 1] = {}, name end
    table.insert(uses[name], #code)
  end
  if code:find("return", 1, true) or code:byte(-1) == 123 then listing[#listing + 1] = code:sub(1, 20):upper() end
end
table.sort(names)
table.sort(listing, function(a, b) return #a < #b end)

for first = 1, #names - 50, 50 do
  local text = "local settings = {}\n"
  for i = first, first + 49 do
    local line = string.format("settings[%q] = { uses = %d, weight = %g * 2 }\n", names[i], #uses[names[i]], i / 8)
    text = text .. line .. "if settings.debug then print(" .. tostring(i) .. ") end\n"
  end
  local total = 0
  for name, setting in pairs(load(text .. "return settings")()) do total = total + setting.uses - #uses[name] end
  assert(total == 0)
end
