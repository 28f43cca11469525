-- Connect Four. A move is a column, "a" to "g", and the stone falls to its lowest free row.

local LETTERS = { "a", "b", "c", "d", "e", "f", "g" }
local COLUMN_OF = { a = 1, b = 2, c = 3, d = 4, e = 5, f = 6, g = 7 }
local WIDTH, HEIGHT = 7, 6
local DIRECTIONS = { { 1, 0 }, { 0, 1 }, { 1, 1 }, { 1, -1 } }

local game = {
	api = 1,
	title = "Connect Four",
	description = "Drop a stone into a column. Four in a row, column or diagonal win.",
	max_plies = WIDTH * HEIGHT,
	side_names = { X = "Red", O = "Yellow" },
	side_colours = { X = "#d92626", O = "#ffd21f" },
	board_style = "holes",
	board_colour = "#1b56c9",
}

-- "X", "O", or nil for a point that is empty or off the board.
local function stone_at(state, column, row)
	return state.columns[column] and state.columns[column][row]
end

-- The points of the unbroken line of stones that runs through the latest one, in one direction.
local function line_through_latest(state, across, up)
	local column, row = state.latest, #state.columns[state.latest]
	local owner = stone_at(state, column, row)
	while stone_at(state, column - across, row - up) == owner do
		column, row = column - across, row - up
	end
	local line = {}
	while stone_at(state, column, row) == owner do
		table.insert(line, LETTERS[column] .. row)
		column, row = column + across, row + up
	end
	return line
end

-- Each column is a list of its stones, from the bottom up.
function game.start()
	return { columns = { {}, {}, {}, {}, {}, {}, {} } }
end

function game.moves(state)
	local moves = {}
	for column, stones in state.columns do
		if #stones < HEIGHT then
			table.insert(moves, LETTERS[column])
		end
	end
	return moves
end

function game.play(state, side, move)
	state.latest = COLUMN_OF[move]
	table.insert(state.columns[state.latest], side)
end

function game.result(state, side)
	for _, direction in DIRECTIONS do
		local line = line_through_latest(state, direction[1], direction[2])
		if #line >= 4 then
			local winner = if side == "X" then "O" else "X"
			return { winner = winner, detail = "line", why = `{#line} in a row ({table.concat(line, " ")})`, line = line }
		end
	end
	if #game.moves(state) == 0 then
		return { winner = "draw", detail = "board_full", why = "the board is full" }
	end
	return nil
end

function game.view(state)
	local rows = {}
	for row = HEIGHT, 1, -1 do
		local marks = {}
		for column = 1, WIDTH do
			marks[column] = stone_at(state, column, row) or "."
		end
		table.insert(rows, table.concat(marks))
	end
	return { rows = rows }
end

-- For people: a click on any empty point of a column drops a stone there.
function game.points(state, _side, move)
	local points = {}
	for row = #state.columns[COLUMN_OF[move]] + 1, HEIGHT do
		table.insert(points, move .. row)
	end
	return points
end

-- For minimax: a stone near the middle lies in more lines.
function game.worth(state, side)
	local worth = 0
	for column, stones in state.columns do
		for row, owner in stones do
			local centrality = 7 - math.abs(column - 4) - math.abs(row - 3.5)
			worth += if owner == side then centrality else -centrality
		end
	end
	return worth
end

return game
