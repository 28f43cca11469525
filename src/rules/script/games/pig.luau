-- Pig. Roll a die as often as you dare, and stop to keep what you have rolled. A 1 loses the turn's total.
-- An example of chance, of a side that moves several times in a row, and of two to six sides.

-- A game in which nobody ever stops is drawn after this many moves.
local MAX_MOVES = 1000

local game = {
	api = 1,
	title = "Pig",
	description = "Roll the die or stop. A 1 loses the turn's total, and the first to keep the target wins.",
	max_plies = MAX_MOVES + 6, -- a side that leaves takes a ply too
	sides = { min = 2, max = 6 },
	chance = true,
	parameters = { { key = "target", min = 1, max = 1000, default = 100, description = "The score that wins." } },
	board_colour = "#7a2231",
}

local function end_turn(state)
	state.turn_total = 0
	local index = table.find(state.playing, state.to_move)
	state.to_move = state.playing[index % #state.playing + 1]
end

function game.start(params, sides)
	local scores = {}
	for _, side in sides do
		scores[side] = 0
	end
	return {
		target = params.target,
		sides = sides,
		playing = table.clone(sides),
		scores = scores,
		to_move = sides[1],
		turn_total = 0,
		moves_made = 0,
	}
end

function game.turn(state)
	return state.to_move
end

function game.moves(state, side)
	if state.scores[side] + state.turn_total >= state.target then
		return { "stop" }
	end
	return { "roll", "stop" }
end

function game.play(state, side, move)
	state.moves_made += 1
	if move == "stop" then
		state.die = nil
		state.scores[side] += state.turn_total
		end_turn(state)
		return
	end

	state.die = math.random(6)
	if state.die == 1 then
		end_turn(state)
	else
		state.turn_total += state.die
	end
end

function game.leave(state, side)
	if state.to_move == side then
		end_turn(state)
	end
	table.remove(state.playing, table.find(state.playing, side))
end

-- The winner gets one point, which the others pay in equal parts.
function game.point_range(_params, sides)
	return { min = -1 / (#sides - 1), max = 1 }
end

function game.result(state)
	local winner
	for _, side in state.playing do
		if state.scores[side] >= state.target then
			winner = side
		end
	end
	if not winner and state.moves_made < MAX_MOVES then
		return nil
	end

	local points = {}
	for _, side in state.sides do
		points[side] = if not winner then 0 elseif side == winner then 1 else -1 / (#state.sides - 1)
	end
	if winner then
		return { points = points, detail = "target", why = `it has kept {state.scores[winner]}` }
	end
	return { points = points, detail = "too_long", why = `nobody reached {state.target} in {MAX_MOVES} moves` }
end

function game.view(state)
	return {
		scores = state.scores,
		panels = {
			{ title = "Last roll", dice = { state.die or 0 } }, -- 0 is a die with no face up
			{ title = "This turn", side = state.to_move, texts = { state.turn_total } },
			{ title = "Target", texts = { state.target } },
		},
	}
end

function game.observe(state)
	return { scores = state.scores, turn_total = state.turn_total, target = state.target, die = state.die }
end

-- For minimax: the lead over the best rival. A total that has yet to be kept is still at risk.
function game.worth(state, side)
	local function standing(of)
		return state.scores[of] + (if of == state.to_move then 0.9 * state.turn_total else 0)
	end
	local best_rival = 0
	for _, other in state.playing do
		if other ~= side then
			best_rival = math.max(best_rival, standing(other))
		end
	end
	return standing(side) - best_rival
end

return game
