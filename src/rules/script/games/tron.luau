-- Tron. All riders move one point at once, and each leaves a trail. A rider crashes into the edge, a trail, or another
-- rider. Its points are the number of rivals that it outlasts.
-- An example of simultaneous moves.

local STEPS = { up = { 0, 1 }, down = { 0, -1 }, left = { -1, 0 }, right = { 1, 0 } }
local TRAIL = { X = "x", O = "o", A = "a", B = "b" }
local PIECES = {
	x = { side = "X", shape = "square" },
	o = { side = "O", shape = "square" },
	a = { side = "A", shape = "square" },
	b = { side = "B", shape = "square" },
}

local game = {
	api = 1,
	title = "Tron",
	description = "All move at once, and leave a trail. Do not crash: you get a point for each rival that you outlast.",
	max_plies = 26 * 26 + 4,
	sides = { min = 2, max = 4 },
	chance = true,
	parameters = { { key = "size", min = 4, max = 26, default = 16, description = "The board's width and height." } },
	side_names = { X = "Cyan", O = "Orange", A = "Green", B = "Pink" },
	side_colours = { X = "#2fd8f5", O = "#ff9d2e", A = "#7be85c", B = "#ff7ad9" },
	board_colour = "#101a2e",
}

-- Each row of the board is a string, and row 1 is at the bottom. A point off the board has no mark.
local function mark_at(state, point)
	local row = state.rows[point.row]
	return if row and point.column >= 1 then string.sub(row, point.column, point.column) else ""
end

local function set_mark(state, point, mark)
	local row = state.rows[point.row]
	state.rows[point.row] = string.sub(row, 1, point.column - 1) .. mark .. string.sub(row, point.column + 1)
end

local function name_of(point)
	return string.char(96 + point.column) .. point.row
end

local function crash(state, side)
	set_mark(state, state.heads[side], TRAIL[side])
	table.remove(state.riding, table.find(state.riding, side))
	state.crashed_at[side] = state.step
end

-- X starts anywhere in the bottom left quarter, and the others at its mirror images.
function game.start(params, sides)
	local size = params.size
	local column, row = math.random(size // 2), math.random(size // 2)
	local starts = {
		{ column = column, row = row },
		{ column = size + 1 - column, row = size + 1 - row },
		{ column = size + 1 - column, row = row },
		{ column = column, row = size + 1 - row },
	}
	local rows = table.create(size, string.rep(".", size))
	local state = { rows = rows, sides = sides, riding = table.clone(sides), step = 0 }
	state.heads, state.targets, state.crashed_at = {}, {}, {}
	for index, side in sides do
		state.heads[side] = starts[index]
		set_mark(state, starts[index], side)
	end
	return state
end

-- A list of sides: they move at once.
function game.turn(state)
	return state.riding
end

function game.moves()
	return { "up", "down", "left", "right" }
end

-- Only notes where the rider is going, since what happens there depends on the others' moves.
function game.play(state, side, move)
	local head, step = state.heads[side], STEPS[move]
	state.targets[side] = { column = head.column + step[1], row = head.row + step[2] }
end

function game.resolve(state)
	state.step += 1
	local riders_at = {}
	for _, side in state.riding do
		local target = name_of(state.targets[side])
		riders_at[target] = (riders_at[target] or 0) + 1
	end
	for _, side in table.clone(state.riding) do
		local target = state.targets[side]
		if mark_at(state, target) ~= "." or riders_at[name_of(target)] > 1 then
			crash(state, side)
		else
			set_mark(state, state.heads[side], TRAIL[side])
			set_mark(state, target, side)
			state.heads[side] = target
		end
	end
	state.targets = {}
end

function game.leave(state, side)
	if table.find(state.riding, side) then
		crash(state, side)
	end
end

function game.point_range(_params, sides)
	return { min = 0, max = #sides - 1 }
end

function game.result(state)
	if #state.riding > 1 then
		return nil
	end
	local points = {}
	for _, side in state.sides do
		points[side] = 0
		for _, step in state.crashed_at do
			if step < (state.crashed_at[side] or math.huge) then
				points[side] += 1
			end
		end
	end
	local why = if #state.riding == 1 then "it is the last rider" else "the last riders crashed together"
	return { points = points, detail = "crashed", why = `{why}, after {state.step} steps` }
end

function game.view(state)
	local rows = {}
	for row = #state.rows, 1, -1 do -- the top row comes first
		table.insert(rows, state.rows[row])
	end
	return { rows = rows, pieces = PIECES }
end

function game.observe(state)
	local heads = {}
	for _, side in state.riding do
		heads[side] = name_of(state.heads[side])
	end
	return { heads = heads }
end

-- For people: a click next to the rider goes that way.
function game.points(state, side, move)
	local head, step = state.heads[side], STEPS[move]
	local target = { column = head.column + step[1], row = head.row + step[2] }
	return if mark_at(state, target) == "" then {} else { name_of(target) }
end

return game
