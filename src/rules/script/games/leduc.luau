-- Leduc poker. Each player antes 1 and gets one card. After a round of betting one card is turned up, and a second
-- round follows. A pair with that card wins the pot, or else the highest card does.
-- An example of hidden cards, and of points.

-- The deck has two suits, and one rank more than there are players.
local RANKS = { "6", "7", "8", "9", "10", "J", "Q", "K" }
local SUITS = { "♠", "♥" }
local ANTE = 1
local RAISE_IN_ROUND = { 2, 4 }
local RAISES_PER_ROUND = 2
local MOST_AT_STAKE = ANTE + RAISES_PER_ROUND * (RAISE_IN_ROUND[1] + RAISE_IN_ROUND[2])

local game = {
	api = 1,
	title = "Leduc poker",
	description = "Poker with one card each and one shared: fold, call or raise. Your points are the chips you win.",
	max_plies = 100,
	sides = { min = 2, max = 6 },
	chance = true,
	hidden = true,
	board_colour = "#17613a",
}

local function draw(deck)
	return table.remove(deck, math.random(#deck))
end

local function name_of(card)
	return RANKS[card.rank] .. card.suit
end

local function pot(state)
	local chips = 0
	for _, bet in state.bets do
		chips += bet
	end
	return chips
end

local function remove(list, side)
	local index = table.find(list, side)
	if index then
		table.remove(list, index)
	end
end

-- `to_act` lists the players who must still answer in this round, in order.
local function start_round(state, round)
	state.round = round
	state.raises = 0
	state.to_act = table.clone(state.in_hand)
end

local function fold(state, side)
	remove(state.in_hand, side)
	remove(state.to_act, side)
end

local function turn_up_if_due(state)
	if state.round == 1 and #state.to_act == 0 and #state.in_hand > 1 then
		state.shared = draw(state.deck)
		start_round(state, 2)
	end
end

local function is_over(state)
	return #state.in_hand == 1 or #state.to_act == 0
end

local function is_showdown(state)
	return #state.in_hand > 1 and #state.to_act == 0
end

function game.start(_params, sides)
	local deck = {}
	for rank = #RANKS - #sides, #RANKS do
		for _, suit in SUITS do
			table.insert(deck, { rank = rank, suit = suit })
		end
	end
	local state = { sides = sides, in_hand = table.clone(sides), deck = deck, cards = {}, bets = {}, stake = ANTE }
	for _, side in sides do
		state.cards[side] = draw(deck)
		state.bets[side] = ANTE
	end
	start_round(state, 1)
	return state
end

function game.turn(state)
	return state.to_act[1]
end

-- With nothing to answer, a call is a check, and folding is not allowed.
function game.moves(state, side)
	local moves = { "call" }
	if state.bets[side] < state.stake then
		table.insert(moves, "fold")
	end
	if state.raises < RAISES_PER_ROUND then
		table.insert(moves, "raise")
	end
	return moves
end

-- Everyone hears the bets. Only the cards are secret.
function game.announce(_state, _side, move)
	return move
end

function game.play(state, side, move)
	if move == "fold" then
		fold(state, side)
	elseif move == "call" then
		state.bets[side] = state.stake
		remove(state.to_act, side)
	else
		state.raises += 1
		state.stake += RAISE_IN_ROUND[state.round]
		state.bets[side] = state.stake
		-- All the others must answer a raise, starting with the next player.
		local seat = table.find(state.in_hand, side)
		state.to_act = {}
		for distance = 1, #state.in_hand - 1 do
			table.insert(state.to_act, state.in_hand[(seat + distance - 1) % #state.in_hand + 1])
		end
	end
	turn_up_if_due(state)
end

function game.leave(state, side)
	fold(state, side)
	turn_up_if_due(state)
end

function game.point_range(_params, sides)
	return { min = -MOST_AT_STAKE, max = MOST_AT_STAKE * (#sides - 1) }
end

local function winners_of(state)
	if not is_showdown(state) then
		return state.in_hand
	end
	local winners, best = {}, 0
	for _, side in state.in_hand do
		local rank = state.cards[side].rank
		local strength = if rank == state.shared.rank then #RANKS + 1 else rank
		if strength > best then
			winners, best = { side }, strength
		elseif strength == best then
			table.insert(winners, side)
		end
	end
	return winners
end

function game.result(state)
	if not is_over(state) then
		return nil
	end
	local winners = winners_of(state)
	local points = {}
	for side, bet in state.bets do
		points[side] = (if table.find(winners, side) then pot(state) / #winners else 0) - bet
	end
	if is_showdown(state) then
		return { points = points, detail = "showdown", why = `the best hand takes the pot of {pot(state)}` }
	end
	return { points = points, detail = "folded", why = `the last in the hand takes the pot of {pot(state)}` }
end

-- `viewer` is nil for the public, who see no player's card until the showdown.
function game.view(state, viewer)
	local shared = if state.shared then name_of(state.shared) else "?"
	local panels = { { title = "Table", cards = { shared }, texts = { `pot {pot(state)}` } } }
	for _, side in state.sides do
		local has_folded = not table.find(state.in_hand, side)
		local is_shown = side == viewer or (is_showdown(state) and not has_folded)
		table.insert(panels, {
			title = side,
			side = side,
			cards = { if is_shown then name_of(state.cards[side]) else "?" },
			texts = { `bet {state.bets[side]}`, if has_folded then "folded" else nil },
		})
	end
	return { panels = panels }
end

function game.observe(state, side)
	return {
		card = RANKS[state.cards[side].rank],
		shared = state.shared and RANKS[state.shared.rank],
		round = state.round,
		pot = pot(state),
		to_call = state.stake - state.bets[side],
		bets = state.bets,
		in_hand = state.in_hand,
	}
end

return game
