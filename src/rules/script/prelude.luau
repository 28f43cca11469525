-- Runs once in each VM, before the globals are frozen. Returns a function that finds the lines of an error.

local file, log, random = ...
local info = debug.info

-- These escape the sandbox, catch the error that enforces a limit, or are not deterministic.
for _, name in {
	"collectgarbage", "coroutine", "debug", "gcinfo", "getfenv", "loadstring",
	"newproxy", "os", "pcall", "require", "setfenv", "xpcall",
} do
	_G[name] = nil
end
math.random = random
function math.randomseed()
	error("math.randomseed is not needed, since the referee seeds the draws")
end

local function show(value, depth)
	if type(value) ~= "table" or depth > 4 then
		return if type(value) == "string" and depth > 0 then `"{value}"` else tostring(value)
	end
	local items = {}
	for key, item in value do
		table.insert(items, (if key == #items + 1 then "" else `{key} = `) .. show(item, depth + 1))
	end
	return "{" .. table.concat(items, ", ") .. "}"
end

function _G.print(...)
	if log then
		local words = table.pack(...)
		for index = 1, words.n do
			words[index] = show(words[index], 0)
		end
		log(table.concat(words, " "))
	end
end

-- No limit is checked inside the library functions below, and one call could take minutes.
local MAX_COMPARISONS, MAX_MOVED = 1e8, 1e6
local move, sort = table.move, table.sort

for _, name in { "find", "gmatch", "gsub", "match", "split" } do
	local search = string[name]
	string[name] = function(text, wanted, ...)
		if type(text) == "string" and type(wanted) == "string" and #text * #wanted > MAX_COMPARISONS then
			error("the search is for too long a string in too long a string")
		end
		return search(text, wanted, ...)
	end
end

function table.move(from, first, last, ...)
	if (tonumber(last) or 0) - (tonumber(first) or 0) > MAX_MOVED then
		error("table.move is given too long a range")
	end
	return move(from, first, last, ...)
end

local function is_less(a, b)
	return a < b
end

function table.sort(list, comes_first)
	sort(list, function(a, b)
		return (comes_first or is_less)(a, b)
	end)
end

-- Any other unknown name is nil, which would hide these mistakes.
local FROM_PYTHON = {
	True = "true", False = "false", None = "nil", len = "#list", range = "for i = 1, n do",
	str = "tostring", int = "tonumber", abs = "math.abs", min = "math.min", max = "math.max",
}
setmetatable(_G, table.freeze({
	__index = function(_, name)
		return FROM_PYTHON[name] and error(`{name} is Python; write {FROM_PYTHON[name]}`)
	end,
}))

return function(thread)
	local lines = {}
	for level = 0, 100 do
		local source, line = info(thread, level, "sl")
		if source == file then
			table.insert(lines, line)
		end
	end
	return lines
end
