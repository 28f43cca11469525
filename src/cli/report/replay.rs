//! Shows one finished game on a player's page, with nothing that the opponent wrote, not even as the outcome quotes it.

use maud::{Markup, html};
use serde_json::{Value, json};

use super::page::name;
use crate::auth::StderrAccess;
use crate::cli::Result;
use crate::cli::game_rows::seats;
use crate::cli::ui::descriptions::describe_blunder;
use crate::client::{Client, GameFollower};
use crate::game::{Record, State};
use crate::rules::Viewer;
use crate::rules::solve::Blunder;
use crate::rules::{Position, Rules};
use crate::text::printable;
use crate::wire::pb::game_event::Kind;
use crate::wire::pb::watch_game_response::Update;
use crate::wire::{decode, encode, pb, refusal_reason};

#[derive(Default)]
pub struct GameReplay {
    /// Its `board` is the one at the start of the game.
    pub game: pb::Game,
    /// The board after each move.
    boards: Vec<pb::Board>,
}

impl GameReplay {
    pub fn of_record(record: &Record) -> Self {
        let mut replay = Self::default();
        let mut state = State::new(record.setup.clone());
        for event in &record.events {
            state.apply(event);
            replay.add(encode::event(event, &state, Viewer::Public, &StderrAccess::All));
        }
        replay
    }

    /// `None` if the server has pruned the game.
    pub async fn download(client: &Client, game_id: &str) -> Result<Option<Self>> {
        let mut replay = Self::default();
        let mut follower = GameFollower::new(client, game_id, "");
        loop {
            match follower.next().await {
                Ok(Some(Update::Event(event))) => replay.add(event),
                Ok(Some(_)) => {}
                Ok(None) => return Ok(Some(replay)),
                Err(status) if refusal_reason(&status).as_deref() == Some("GAME_NOT_FOUND") => return Ok(None),
                Err(status) => return Err(status.into()),
            }
        }
    }

    fn add(&mut self, event: pb::GameEvent) {
        match event.kind {
            Some(Kind::GameCreated(created)) => self.game = *created.game.unwrap_or_default(),
            Some(Kind::MovePlayed(played)) => {
                self.game.moves.push(played.r#move.unwrap_or_default());
                self.boards.push(played.board.unwrap_or_default());
            }
            Some(Kind::GameFinished(finished)) => {
                self.game.outcome = finished.outcome;
                self.game.player1 = finished.player1;
                self.game.player2 = finished.player2;
            }
            _ => {}
        }
    }

    /// The seat of the player with this name, and then its opponent's.
    pub fn seats_from(&self, player: &str) -> [pb::Seat; 2] {
        let [x, o] = seats(&self.game);
        if x.name == player { [x, o] } else { [o, x] }
    }

    /// Renders the game from `player`'s point of view. `context`, such as a round's name, follows the opponent's name.
    pub fn render_for(&self, player: &str, context: Option<&str>) -> Markup {
        let [own, opponent] = self.seats_from(player);
        let side = decode::side(own.side);
        let (result, css_class, why) = verdict(&self.game.outcome.clone().unwrap_or_default(), own.side());
        let blunder = self.losing_move().filter(|blunder| blunder.side == side);
        let stderr = anstream::adapter::strip_str(&own.stderr_tail).to_string();
        html! {
            details.played {
                summary {
                    b class=(css_class) { (result) }
                    " as " (side.to_string()) " against " (name(&opponent.name))
                    @if let Some(context) = context { ", " (context) }
                    small { (printable(&why)) }
                }
                @if let Some(blunder) = blunder { p { (describe_blunder(&blunder)) } }
                .replay data-replay=(self.steps()) {}
                @if !stderr.trim().is_empty() { h3 { "The end of its stderr" } pre { (stderr) } }
            }
        }
    }

    fn losing_move(&self) -> Option<Blunder> {
        let mut position = Position::start(&compiled(&self.game.rules)?).ok()?;
        for played in &self.game.moves {
            position.play(position.parse(&played.notation).ok()?).ok()?;
        }
        position.losing_move()
    }

    /// The data for the page's script. Each move has only what it changed, which keeps a long game small.
    fn steps(&self) -> Value {
        let start = self.game.board.clone().unwrap_or_default();
        let boards_before = [&start].into_iter().chain(&self.boards);
        let moves = self.game.moves.iter().zip(boards_before.zip(&self.boards));
        let moves: Vec<_> = moves.map(|(played, (before, now))| step(&played.notation, before, now)).collect();
        let winning_line = self.game.outcome.as_ref().map(|outcome| &outcome.winning_line);
        json!({ "start": start, "moves": moves, "winningLine": winning_line })
    }
}

/// The card that holds a player's `games`, which are under the rules with this spec.
pub fn card(title: &str, rules: &str, games: &[Markup]) -> Markup {
    let lines = compiled(rules).map(|rules| rules.drawn_lines()).unwrap_or_default();
    let lines: Value = lines.into_iter().map(|(from, to)| json!([from.to_string(), to.to_string()])).collect();
    html! {
        section.card data-lines=(lines) {
            h2 { (title) }
            @for game in games { (game) }
            @if games.is_empty() { p.quiet { "None so far." } }
        }
    }
}

pub fn in_words(detail: &str) -> String {
    detail.replace('_', " ")
}

fn compiled(spec: &str) -> Option<Rules> {
    spec.parse().ok().map(Rules::Compiled)
}

/// The result for `side` as a word, its CSS class, and the reason for it.
fn verdict(outcome: &pb::Outcome, side: pb::Side) -> (&'static str, &'static str, String) {
    match outcome.winner() {
        pb::Side::Unspecified if outcome.draw => ("Drew", "level", outcome.message.clone()),
        pb::Side::Unspecified => ("No result", "level", "both players failed to start; its other games say why".into()),
        winner if winner != side => ("Lost", "behind", outcome.message.clone()),
        _ if outcome.reason() == pb::EndReason::Rules => ("Won", "ahead", outcome.message.clone()),
        _ => ("Won", "ahead", format!("the opponent forfeited ({})", in_words(&outcome.detail))),
    }
}

fn step(notation: &str, before: &pb::Board, now: &pb::Board) -> Value {
    let changed_rows: Vec<_> =
        now.rows.iter().enumerate().filter(|&(index, row)| before.rows.get(index) != Some(row)).collect();
    let mut step = json!({ "notation": notation, "rows": changed_rows });
    if now.rows.len() != before.rows.len() {
        step["height"] = json!(now.rows.len());
    }
    if now.labels != before.labels {
        step["labels"] = json!(now.labels);
    }
    if now.lines != before.lines {
        step["lines"] = json!(now.lines);
    }
    if now.scores != before.scores {
        step["scores"] = json!(now.scores);
    }
    step
}
