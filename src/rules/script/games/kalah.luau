-- Kalah. A move is one of the side's own pits. Its seeds are sown anticlockwise, one in each place.
--
--        b2 c2 d2 e2 f2 g2         O's pits, sown from right to left into its store, a2
--     a2                   h1
--        b1 c1 d1 e1 f1 g1         X's pits, sown from left to right into its store, h1

-- The state is the number of seeds in each of these places, in the order of sowing.
local PLACES = { "b1", "c1", "d1", "e1", "f1", "g1", "h1", "g2", "f2", "e2", "d2", "c2", "b2", "a2" }
local FIRST_PIT = { X = 1, O = 8 }
local STORE = { X = 7, O = 14 }
local OPPONENT = { X = "O", O = "X" }

local game = {
	api = 1,
	title = "Kalah",
	description = "Sow the seeds of one of your pits. When either row is empty, the most seeds win.",
	max_plies = 1000,
	parameters = { { key = "seeds", min = 1, max = 12, default = 4, description = "The seeds in each pit." } },
	side_names = { X = "South", O = "North" },
	board_style = "pits",
	board_colour = "#c8904f",
}

local function is_pit_of(side, place)
	return FIRST_PIT[side] <= place and place < STORE[side]
end

local function seeds_in_row(seeds, side)
	local count = 0
	for pit = FIRST_PIT[side], STORE[side] - 1 do
		count += seeds[pit]
	end
	return count
end

local function is_over(seeds)
	return seeds_in_row(seeds, "X") == 0 or seeds_in_row(seeds, "O") == 0
end

-- At the end, each side puts what is left in its own row into its store.
local function clear_rows(seeds)
	for side, store in STORE do
		for pit = FIRST_PIT[side], store - 1 do
			seeds[store] += seeds[pit]
			seeds[pit] = 0
		end
	end
end

function game.start(params)
	local seeds = table.create(#PLACES, params.seeds)
	seeds[STORE.X], seeds[STORE.O] = 0, 0
	return seeds
end

function game.moves(seeds, side)
	local moves = {}
	for place, name in PLACES do
		if is_pit_of(side, place) and seeds[place] > 0 then
			table.insert(moves, name)
		end
	end
	return moves
end

function game.play(seeds, side, move)
	local place = table.find(PLACES, move)
	local in_hand = seeds[place]
	seeds[place] = 0
	while in_hand > 0 do
		place = place % #PLACES + 1
		if place ~= STORE[OPPONENT[side]] then
			seeds[place] += 1
			in_hand -= 1
		end
	end

	-- A last seed in an empty pit of one's own captures the seeds opposite, if there are any.
	local opposite = #PLACES - place
	if is_pit_of(side, place) and seeds[place] == 1 and seeds[opposite] > 0 then
		seeds[STORE[side]] += 1 + seeds[opposite]
		seeds[place], seeds[opposite] = 0, 0
	end
	if is_over(seeds) then
		clear_rows(seeds)
	end
	return if place == STORE[side] then "again" else nil
end

function game.result(seeds)
	if not is_over(seeds) then
		return nil
	end
	local x, o = seeds[STORE.X], seeds[STORE.O]
	return {
		winner = if x > o then "X" elseif o > x then "O" else "draw",
		detail = "seeds",
		why = `{math.max(x, o)} seeds to {math.min(x, o)}`,
	}
end

-- A label where the rows have no point is drawn as a store. With no `worth`, minimax goes by these scores.
function game.view(seeds)
	local labels = {}
	for place, name in PLACES do
		labels[name] = tostring(seeds[place])
	end
	return {
		rows = { " ...... ", " ...... " },
		labels = labels,
		scores = { X = seeds[STORE.X], O = seeds[STORE.O] },
	}
end

return game
