local game = { api = 1, sides = { min = 1, max = 4 }, max_plies = 60 }

function game.start(_, sides)
  local at = {}
  for _, side in sides do
    at[side] = 0
  end
  return { log = "", at = at, total = 0 }
end

function game.moves(state, side)
  return if state.total % 7 == 3 and side == "O" then {} else { "1", "2", "again" }
end

function game.play(state, side, move)
  local step = tonumber(move) or 1
  state.at[side] += step
  state.total += step
  state.log ..= side .. move
  return move == "again" and "again"
end

function game.leave(state, side)
  state.log ..= side .. "left"
  state.at[side] = -99
end

function game.result(state, next_side)
  for _, side in { "A", "B", "O", "X" } do
    if (state.at[side] or 0) >= 9 then
      return { winner = side, why = `{next_side} was next` }
    end
  end
  return nil
end

function game.view(state)
  return { text = state.log, scores = state.at }
end

return game
