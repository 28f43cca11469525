-- Battleship. Both sides place their whole fleet in one move, at once, as in "a1-e1 a3-d3 a5-c5 a7-c7 a9-b9".
-- Then they take turns to shoot at a point, such as "c4". Whoever sinks the other's fleet wins.
-- An example of a hidden set-up, and of moves that are too many to list.

local SIZE = 10
local FLEET = { 5, 4, 3, 3, 2 }
local OPPONENT = { X = "O", O = "X" }
local HOW_TO_PLACE = "place ships of 5, 4, 3, 3 and 2 points by their ends, as in a1-e1 a3-d3 a5-c5 a7-c7 a9-b9"

local game = {
	api = 1,
	title = "Battleship",
	description = "Place your fleet in secret, then take turns to shoot. Whoever sinks the other's fleet wins.",
	max_plies = 2 + 2 * SIZE * SIZE,
	hidden = true,
	side_names = { X = "Silver", O = "Gold" },
	side_colours = { X = "#c3cad4", O = "#e3c16b" },
	board_colour = "#1c62a3",
}

local function name_of(column, row)
	return string.char(96 + column) .. row
end

-- Returns the column and the row, or nothing if the text is no point of the sea.
local function place_of(text)
	local letter, digits = string.match(string.lower(text), "^(%l)([1-9]%d?)$")
	if letter and string.byte(letter) - 96 <= SIZE and tonumber(digits) <= SIZE then
		return string.byte(letter) - 96, tonumber(digits)
	end
	return nil
end

-- Returns the points of a ship such as "a1-a3", or nothing if it is not a straight line on the sea.
local function points_of(ship)
	local first, last = string.match(ship, "^(%w+)%-(%w+)$")
	local column1, row1 = place_of(first or "")
	local column2, row2 = place_of(last or "")
	if not column1 or not column2 or (column1 ~= column2 and row1 ~= row2) then
		return nil
	end
	local points = {}
	for column = math.min(column1, column2), math.max(column1, column2) do
		for row = math.min(row1, row2), math.max(row1, row2) do
			table.insert(points, name_of(column, row))
		end
	end
	return points
end

-- Returns the number of the ship on each point that has one. For a bad fleet, returns nil and why.
local function read_fleet(text)
	local ship_at, unplaced = {}, table.clone(FLEET)
	for ship in string.gmatch(text, "[^%s,]+") do
		local points = points_of(ship)
		local index = points and table.find(unplaced, #points)
		if not index then
			return nil, `{ship} is not a ship that is left to place; {HOW_TO_PLACE}`
		end
		table.remove(unplaced, index)
		for _, point in points do
			if ship_at[point] then
				return nil, `two ships are on {point}`
			end
			ship_at[point] = #FLEET - #unplaced
		end
	end
	if #unplaced > 0 then
		return nil, `a ship of {unplaced[1]} is missing; {HOW_TO_PLACE}`
	end
	return ship_at, nil
end

local function is_placing(state)
	return not (state.seas.X.ship_at and state.seas.O.ship_at)
end

-- How many points of one ship, or of all ships, have not been hit.
local function afloat(sea, ship)
	local count = 0
	for point, ship_there in sea.ship_at do
		if not sea.shots[point] and (ship == nil or ship == ship_there) then
			count += 1
		end
	end
	return count
end

local function effect_of_shot(sea, point)
	local ship = sea.ship_at[point]
	return if not ship then "miss" elseif afloat(sea, ship) > 1 then "hit" else "sunk"
end

-- Each side's sea has its own ships, and the effect of each shot at them.
function game.start()
	return { seas = { X = { shots = {} }, O = { shots = {} } }, to_shoot = "X" }
end

function game.turn(state)
	return if is_placing(state) then { "X", "O" } else state.to_shoot
end

-- In place of `moves`. It must cope with any text at all, and its answer goes only to that side.
function game.check(state, side, move)
	if is_placing(state) then
		local _, why = read_fleet(move)
		return why
	elseif not place_of(move) then
		return `a shot is a point from a1 to {name_of(SIZE, SIZE)}`
	elseif state.seas[OPPONENT[side]].shots[string.lower(move)] then
		return "you have shot there already"
	end
	return nil
end

function game.announce(state, side, move)
	if is_placing(state) then
		return "fleet"
	end
	local point = string.lower(move)
	return `{point} {effect_of_shot(state.seas[OPPONENT[side]], point)}`
end

function game.play(state, side, move)
	if is_placing(state) then
		state.seas[side].ship_at = read_fleet(move)
		return
	end
	local sea, point = state.seas[OPPONENT[side]], string.lower(move)
	sea.shots[point] = effect_of_shot(sea, point)
	state.to_shoot = OPPONENT[side]
end

function game.result(state)
	for side, sea in state.seas do
		if afloat(sea) == 0 then
			return { winner = OPPONENT[side], detail = "fleet_sunk", why = "it has sunk the whole fleet" }
		end
	end
	return nil
end

local function draw_row(sea, row, shows_ships)
	local marks = {}
	for column = 1, SIZE do
		local point = name_of(column, row)
		local shot = sea.shots[point]
		local has_ship = shows_ships and sea.ship_at and sea.ship_at[point]
		if shot == "miss" then
			marks[column] = "-"
		elseif shot then
			marks[column] = if afloat(sea, sea.ship_at[point]) == 0 then "+" else "*"
		else
			marks[column] = if has_ship then "#" else "."
		end
	end
	return table.concat(marks)
end

-- The sea that the viewer shoots at is on the left, so that its points have the names of the shots.
function game.view(state, viewer)
	local own = viewer or "X"
	local rows = {}
	for row = SIZE, 1, -1 do
		local target = draw_row(state.seas[OPPONENT[own]], row, false)
		table.insert(rows, target .. " " .. draw_row(state.seas[own], row, viewer ~= nil))
	end
	local text = if viewer then "Left: your shots. Right: your fleet." else "Left: O's sea. Right: X's sea."
	if viewer and is_placing(state) then
		text = `First {HOW_TO_PLACE}`
	end
	return {
		rows = rows,
		pieces = {
			["#"] = { side = own, shape = "square" },
			["-"] = { shape = "dot" }, -- a miss
			["*"] = { shape = "square", glyph = "✹", colour = "#ff9d42" }, -- a hit
			["+"] = { shape = "square", glyph = "✖", colour = "#c62222" }, -- a ship that has sunk
		},
		text = text,
	}
end

function game.observe(state, side)
	if is_placing(state) then
		return { place = FLEET, size = SIZE }
	end
	local shots = {}
	for point, effect in state.seas[OPPONENT[side]].shots do
		table.insert(shots, { point = point, effect = effect })
	end
	return { shots = shots, size = SIZE }
end

local function random_ship(length)
	local along, across = math.random(SIZE - length + 1), math.random(SIZE)
	if math.random(2) == 1 then
		return `{name_of(along, across)}-{name_of(along + length - 1, across)}`
	end
	return `{name_of(across, along)}-{name_of(across, along + length - 1)}`
end

-- A legal move for the `random` bot. It must use only what that side may know.
function game.suggest(state, side)
	local move
	repeat
		if is_placing(state) then
			local ships = {}
			for index, length in FLEET do
				ships[index] = random_ship(length)
			end
			move = table.concat(ships, " ")
		else
			move = name_of(math.random(SIZE), math.random(SIZE))
		end
	until game.check(state, side, move) == nil
	return move
end

return game
