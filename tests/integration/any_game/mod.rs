//! Games with chance, hidden information, simultaneous moves, free text, points, and other than two sides.

mod authoring;
mod bots;
mod chance;
mod forfeits;
mod hidden;
mod simultaneous;

use referee::proto::{CreateGameRequest, EndReason, Outcome, Player};

use crate::support::*;

/// A fleet for battleship, along the bottom left of the sea.
const FLEET: &str = "a1-e1 a2-d2 a3-c3 a4-c4 a5-b5";

/// A game of `rules` between these bots, in the order of their sides. An empty name is a remote player.
fn table(rules: &str, bots: &[&str]) -> CreateGameRequest {
    let mut players = bots.iter().map(|&bot| Player { bot: bot.into(), ..Player::default() });
    CreateGameRequest {
        player1: players.next(),
        player2: players.next(),
        more_players: players.collect(),
        ..with_rules(rules)
    }
}

/// A created game, with the token of each player.
struct TableGame {
    game: TestGame,
    tokens: Vec<String>,
}

impl TableGame {
    async fn create(server: &Server, request: CreateGameRequest) -> Self {
        let request = CreateGameRequest { request_id: uuid::Uuid::new_v4().to_string(), ..request };
        let created = server.client().await.create_game(request.clone()).await.unwrap().into_inner();
        let tokens = [vec![created.player1_token, created.player2_token], created.more_tokens].concat();
        Self { game: TestGame::create(server, request).await, tokens }
    }

    async fn submit(&self, player: usize, text: &str, ply: u32) -> referee::proto::SubmitMoveResponse {
        self.game.submit(&self.tokens[player], text, Some(ply)).await.unwrap()
    }

    async fn turn(&self, player: usize) -> referee::proto::Turn {
        self.game.join(&self.tokens[player]).await.turn().await
    }

    /// `None` if the others go on.
    async fn resign(&self, player: usize) -> Option<Outcome> {
        let request =
            referee::proto::ResignRequest { game_id: self.game.id.clone(), seat_token: self.tokens[player].clone() };
        self.game.client.clone().resign(request).await.unwrap().into_inner().outcome
    }
}

fn ranks(outcome: &Outcome) -> Vec<u32> {
    outcome.places.iter().map(|place| place.rank).collect()
}

fn points(outcome: &Outcome) -> Vec<f64> {
    outcome.places.iter().map(|place| place.points.unwrap()).collect()
}

fn forfeits(outcome: &Outcome) -> Vec<Option<EndReason>> {
    outcome
        .places
        .iter()
        .map(|place| Some(place.forfeit()).filter(|&reason| reason != EndReason::Unspecified))
        .collect()
}

/// A game in which the sides go round, each says `go`, and all lose a point or more. `changes` is Luau, on line 5.
fn round_game(changes: &str) -> String {
    format!(
        r#"local game = {{ api = 1, max_plies = 99, sides = {{ min = 1, max = 4 }}, moves = function() return {{ "go" }} end,
        start = function(_, sides) return {{ sides = sides, moves = 0 }} end, play = function(state) state.moves += 1 end,
        view = function(state) return {{ text = `{{state.moves}}` }} end, result = function(state) local points = {{}}
        for index, side in state.sides do points[side] = -index end; return state.moves == 6 and {{ points = points }} end }}
        {changes}
        return game"#
    )
}

/// A server with a store, that offers [`round_game`] as `round`.
fn serve_round_game(changes: &str) -> (Server, Workdir) {
    let workdir = Workdir::with_file("round.luau", round_game(changes));
    (workdir.serve(&["--rules-dir", &workdir.arg("")]), workdir)
}
