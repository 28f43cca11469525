local game = { api = 1, sides = 4, hidden = true, max_plies = 60 }

function game.start(_, sides)
  return { log = "", playing = table.clone(sides), sum = { X = 0, O = 0, A = 0, B = 0 }, round = 0 }
end

function game.moves(state)
  local bids = {}
  for bid = 1, #state.playing do
    table.insert(bids, tostring(bid))
  end
  return bids
end

function game.play(state, side, move)
  state.sum[side] += tonumber(move)
  state.log ..= side .. move
end

function game.resolve(state)
  state.round += 1
  state.log ..= "."
end

function game.leave(state, side)
  table.remove(state.playing, table.find(state.playing, side))
  state.log ..= side .. "left"
end

function game.turn(state) return state.playing end
function game.announce(_, _, move) return if tonumber(move) > 2 then "high" else nil end
function game.observe(state, side) return { sum = state.sum[side] } end
function game.point_range() return { min = 0, max = 20 } end
function game.result(state) return state.round == 5 and { points = state.sum } end
function game.view(state, side) return { text = state.log .. (side or "") } end

return game
