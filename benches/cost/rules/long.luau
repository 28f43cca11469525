-- A hidden game of two sides that move at once, for as many steps as its parameter says.
local game = { api = 1, max_plies = 10000, chance = true, hidden = true }
game.parameters = { { key = "steps", min = 1, max = 5000, default = 500 } }

function game.start(params) return { left = params.steps, die = 0 } end
function game.turn() return { "X", "O" } end
function game.moves() return { "up", "down" } end
function game.announce(_, _, move) return move end
function game.play(state) state.die = math.random(6) end
function game.resolve(state) state.left -= 1 end
function game.result(state) return state.left == 0 and { winner = "X" } end
function game.view(state, side) return { rows = { "XO.." }, text = `{state.left} {side and state.die}` } end

return game
