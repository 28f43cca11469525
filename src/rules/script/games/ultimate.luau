-- Ultimate tic-tac-toe: nine small boards in one large one. A move is a point of the 9×9, such as "e5".
-- The cell that it takes in its small board is the board to which the opponent is sent.
--
-- Boards, and the cells within each, are numbered alike:   7 8 9
--                                                          4 5 6
--                                                          1 2 3

local LETTERS = { "a", "b", "c", "d", "e", "f", "g", "h", "i" }
local LINES = { { 1, 2, 3 }, { 4, 5, 6 }, { 7, 8, 9 }, { 1, 4, 7 }, { 2, 5, 8 }, { 3, 6, 9 }, { 1, 5, 9 }, { 3, 5, 7 } }
local CENTRE = 5

local game = {
	api = 1,
	title = "Ultimate tic-tac-toe",
	description = "Win three small boards in a line. Each move sends the opponent to the board in the same place.",
	max_plies = 81,
	board_style = "grid",
}

local function point_name(board, cell)
	local column = (board - 1) % 3 * 3 + (cell - 1) % 3 + 1
	local row = (board - 1) // 3 * 3 + (cell - 1) // 3 + 1
	return LETTERS[column] .. row
end

local function board_and_cell(column, row)
	return (row - 1) // 3 * 3 + (column - 1) // 3 + 1, (row - 1) % 3 * 3 + (column - 1) % 3 + 1
end

-- Of nine marks: "X" or "O" and the line if there is one, "full" if none is ".", and otherwise ".".
local function judge(marks)
	for _, line in LINES do
		local mark = marks[line[1]]
		if (mark == "X" or mark == "O") and marks[line[2]] == mark and marks[line[3]] == mark then
			return mark, line
		end
	end
	return if table.find(marks, ".") then "." else "full"
end

-- `owners` has what `judge` says of each board, so a board is open while its owner is ".".
function game.start()
	local state = { boards = {}, owners = table.create(9, "."), sent_to = nil }
	for board = 1, 9 do
		state.boards[board] = table.create(9, ".")
	end
	return state
end

function game.moves(state)
	local is_free = state.owners[state.sent_to] ~= "."
	local moves = {}
	for board, cells in state.boards do
		if state.owners[board] == "." and (is_free or board == state.sent_to) then
			for cell, mark in cells do
				if mark == "." then
					table.insert(moves, point_name(board, cell))
				end
			end
		end
	end
	return moves
end

function game.play(state, side, move)
	local board, cell = board_and_cell(table.find(LETTERS, move:sub(1, 1)), tonumber(move:sub(2)))
	state.boards[board][cell] = side
	state.owners[board] = judge(state.boards[board])
	state.sent_to = cell
end

function game.result(state)
	local owner, boards = judge(state.owners)
	if owner == "." then
		return nil
	elseif owner == "full" then
		return { winner = "draw", detail = "board_full", why = "every board is closed, with no line of three" }
	end
	local line = { point_name(boards[1], CENTRE), point_name(boards[2], CENTRE), point_name(boards[3], CENTRE) }
	return { winner = owner, detail = "line", why = "three boards in a line", line = line }
end

local function points_of(board)
	local points = {}
	for cell = 1, 9 do
		points[cell] = point_name(board, cell)
	end
	return points
end

function game.view(state)
	local rows, marks = {}, {}
	for row = 1, 9 do
		for column = 1, 9 do
			local board, cell = board_and_cell(column, row)
			marks[column] = state.boards[board][cell]
		end
		rows[10 - row] = table.concat(marks)
	end

	-- Each small board is outlined. One that is also tinted for a side gets that side's sign.
	local regions, won = {}, { X = 0, O = 0 }
	for board, owner in state.owners do
		local points = points_of(board)
		table.insert(regions, { points = points })
		if won[owner] then
			won[owner] += 1
			table.insert(regions, { points = points, side = owner })
		end
	end
	return { rows = rows, regions = regions, scores = won }
end

-- For minimax: each line that only one side has marks in counts for that side, and more so with two.
local function prospects(marks, side)
	local worth = 0
	for _, line in LINES do
		local own, empty, closed = 0, 0, false
		for _, place in line do
			own += if marks[place] == side then 1 else 0
			empty += if marks[place] == "." then 1 else 0
			closed = closed or marks[place] == "full"
		end
		if not closed and (own == 0 or own + empty == 3) then
			worth += (3 - empty) ^ 2 * (if own > 0 then 1 else -1)
		end
	end
	return worth
end

function game.worth(state, side)
	local worth = 20 * prospects(state.owners, side)
	for board, cells in state.boards do
		if state.owners[board] == "." then
			worth += prospects(cells, side)
		end
	end
	return worth
end

return game
