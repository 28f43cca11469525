-- Othello. A move is a point, such as "d3". It must trap a line of the opponent's discs, and turns them over.

-- The board is one list, row after row from a1. Each row ends in a wall, so a step in any direction is one addition.
local SIZE, ROW = 8, 9
local STEPS = { -ROW - 1, -ROW, -ROW + 1, -1, 1, ROW - 1, ROW, ROW + 1 }
local LETTERS = { "a", "b", "c", "d", "e", "f", "g", "h" }

-- A cell holds the code of the character that shows it.
local EMPTY, WALL = string.byte("."), string.byte("#")
local DISC = { X = string.byte("X"), O = string.byte("O") }
local OPPONENT = { X = "O", O = "X" }

local game = {
	api = 1,
	title = "Othello",
	description = "Trap the opponent's discs to turn them over. When neither side can place, the most discs win.",
	max_plies = 2 * SIZE * SIZE,
	side_names = { X = "Black", O = "White" },
	side_colours = { X = "#1c1c1c", O = "#f5f5f0" },
	board_colour = "#1d8449",
}

local function cell_at(column, row)
	return (row - 1) * ROW + column
end

local function name_of(cell)
	return LETTERS[cell % ROW] .. (cell // ROW + 1)
end

-- The first cell beyond any run of `disc` that lies next to `cell`.
local function beyond(board, cell, step, disc)
	repeat
		cell += step
	until board[cell] ~= disc
	return cell
end

-- The empty cells that lie beyond a run of the opponent's discs from one of the side's own; at most `most`.
local function placements(board, side, most)
	local own, opposing, found = DISC[side], DISC[OPPONENT[side]], {}
	local cell = table.find(board, own)
	while cell and #found < most do
		for _, step in STEPS do
			if board[cell + step] == opposing then
				local landing = beyond(board, cell, step, opposing)
				if board[landing] == EMPTY and not table.find(found, landing) then
					table.insert(found, landing)
				end
			end
		end
		cell = table.find(board, own, cell + 1)
	end
	return found
end

function game.start()
	local board = table.create(SIZE * ROW, EMPTY)
	for row = 1, SIZE do
		board[cell_at(ROW, row)] = WALL
	end
	board[cell_at(4, 5)], board[cell_at(5, 5)] = DISC.X, DISC.O
	board[cell_at(4, 4)], board[cell_at(5, 4)] = DISC.O, DISC.X
	return { board = board, X = 2, O = 2 }
end

-- For an empty list, the referee has the side pass.
function game.moves(state, side)
	local moves = {}
	for index, cell in placements(state.board, side, math.huge) do
		moves[index] = name_of(cell)
	end
	return moves
end

function game.play(state, side, move)
	local board, opponent = state.board, OPPONENT[side]
	local cell = cell_at(table.find(LETTERS, move:sub(1, 1)), tonumber(move:sub(2)))
	board[cell] = DISC[side]
	state[side] += 1
	for _, step in STEPS do
		local anchor = beyond(board, cell, step, DISC[opponent])
		if board[anchor] == DISC[side] then
			for trapped = cell + step, anchor - step, step do
				board[trapped] = DISC[side]
				state[side] += 1
				state[opponent] -= 1
			end
		end
	end
end

function game.result(state, side)
	if #placements(state.board, side, 1) > 0 or #placements(state.board, OPPONENT[side], 1) > 0 then
		return nil
	end
	return {
		winner = if state.X > state.O then "X" elseif state.O > state.X then "O" else "draw",
		detail = "discs",
		why = `{math.max(state.X, state.O)} discs to {math.min(state.X, state.O)}`,
	}
end

function game.view(state)
	local rows = {}
	for row = SIZE, 1, -1 do
		table.insert(rows, string.char(table.unpack(state.board, cell_at(1, row), cell_at(SIZE, row))))
	end
	return { rows = rows, scores = { X = state.X, O = state.O } }
end

-- For minimax: a corner can never be turned over, and a disc beside an empty one may give it away.
local function worth_of_cell(board, cell)
	local column, row = cell % ROW, cell // ROW + 1
	local corner_column, corner_row = if column <= 4 then 1 else SIZE, if row <= 4 then 1 else SIZE
	local across, up = math.abs(column - corner_column), math.abs(row - corner_row)
	if across == 0 and up == 0 then
		return 50
	elseif across <= 1 and up <= 1 and board[cell_at(corner_column, corner_row)] == EMPTY then
		return -10 * (across + up)
	end
	return if across == 0 or up == 0 then 4 else 1
end

function game.worth(state, side)
	local own, opposing, worth = DISC[side], DISC[OPPONENT[side]], 0
	for cell, disc in state.board do
		if disc == own then
			worth += worth_of_cell(state.board, cell)
		elseif disc == opposing then
			worth -= worth_of_cell(state.board, cell)
		end
	end
	return worth
end

return game
