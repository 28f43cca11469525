-- A game for the leak test. Each of a side's secrets has the text SECRET-X-, with that side's name in place of X.
-- Nobody may see SECRET-deck. The test puts `local IS_LISTED = true` or `false` before this.

local game = { api = 1, max_plies = 100, sides = { min = 2, max = 5 }, chance = true, hidden = true }

function game.start(_, sides)
	return { deck = `SECRET-deck-{math.random(1e9)}`, playing = sides, last = {}, step = 1 }
end

function game.turn(state)
	return state.playing
end

function game.suggest(state, side)
	return `SECRET-{side}-move-{state.step}`
end

if IS_LISTED then
	function game.moves(state, side)
		return { game.suggest(state, side), `SECRET-{side}-unplayed` }
	end

	function game.points()
		return { "a1" }
	end
else
	function game.check(state, side, move)
		return if move == game.suggest(state, side) then nil else `SECRET-{side}-reason`
	end
end

function game.announce()
	return "something"
end

function game.play(state, side, move)
	state.last[side] = move
end

function game.resolve(state)
	state.step += 1
end

function game.leave(state, side)
	table.remove(state.playing, table.find(state.playing, side))
end

function game.result(state)
	return state.step > 2 and { winner = state.playing[1] }
end

function game.view(state, side)
	if not side then
		return { rows = { "." }, text = `step {state.step}` }
	end
	return { rows = { "." }, labels = { a1 = `SECRET-{side}-label` }, text = `SECRET-{side}-view {state.last[side]}` }
end

function game.observe(_, side)
	return { card = `SECRET-{side}-observation` }
end

return game
