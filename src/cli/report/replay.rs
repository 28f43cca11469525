//! Shows one finished game on a player's page, with nothing that an opponent wrote but its legal moves.

use std::ops::Range;

use maud::{Markup, html};
use serde_json::{Value, json};

use super::page::name;
use crate::auth::StderrAccess;
use crate::cli::Result;
use crate::cli::ui::descriptions::describe_blunder;
use crate::client::{Client, GameFollower};
use crate::game::{Record, State};
use crate::rules::solve::Blunder;
use crate::rules::{Position, Rules, Side, Viewer};
use crate::text::{self, printable};
use crate::web::look::look_of;
use crate::wire::pb::game_event::Kind;
use crate::wire::pb::watch_game_response::Update;
use crate::wire::{decode, encode, pb, refusal_reason};

#[derive(Default)]
pub struct GameReplay {
    /// Its `board` is the one at the start of the game.
    pub game: pb::Game,
    /// Only a store has a script that is not built in.
    rules: Rules,
    /// The board after each move. In a hidden game, these are X's.
    boards: Vec<pb::Board>,
    /// The number of moves after each step. Moves that were made at once are one step.
    step_ends: Vec<usize>,
    /// In a hidden game, the same for each side after X.
    other_views: Vec<Self>,
    has_started: bool,
    was_last_event_move: bool,
}

impl GameReplay {
    pub fn of_record(record: &Record) -> Self {
        let seen_by = |side| {
            let mut replay = Self::default();
            let mut state = State::new(record.setup.clone());
            for event in &record.events {
                state.apply(event);
                replay.add(encode::event(event, &state, Viewer::Replay(Some(side)), &StderrAccess::All));
            }
            replay
        };
        let mut replay = seen_by(Side::X);
        replay.rules = record.setup.rules.clone();
        replay.other_views = replay.sides_with_other_views().map(seen_by).collect();
        replay
    }

    /// `None` if the server has pruned the game.
    pub async fn download(client: &Client, game_id: &str) -> Result<Option<Self>> {
        let Some(mut replay) = Self::download_view(client, game_id, Side::X).await? else { return Ok(None) };
        replay.rules = Rules::parse_lenient(&replay.game.rules);
        for side in replay.sides_with_other_views() {
            let Some(view) = Self::download_view(client, game_id, side).await? else { return Ok(None) };
            replay.other_views.push(view);
        }
        Ok(Some(replay))
    }

    async fn download_view(client: &Client, game_id: &str, side: Side) -> Result<Option<Self>> {
        let mut replay = Self::default();
        let mut follower = GameFollower::new(client, game_id, "").viewing_as(encode::side(side));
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

    fn sides_with_other_views(&self) -> impl Iterator<Item = Side> + use<> {
        let is_hidden = self.game.kind.is_some_and(|kind| kind.hidden);
        Side::first(if is_hidden { decode::seats(&self.game).count() } else { 0 }).skip(1)
    }

    fn add(&mut self, event: pb::GameEvent) {
        let is_move = matches!(event.kind, Some(Kind::MovePlayed(_)));
        match event.kind {
            Some(Kind::GameCreated(created)) => self.game = *created.game.unwrap_or_default(),
            Some(Kind::TurnStarted(_)) => self.has_started = true,
            Some(Kind::MovePlayed(played)) => {
                if self.next_move_continues_step() {
                    self.step_ends.pop();
                }
                self.game.moves.push(played.r#move.unwrap_or_default());
                self.boards.push(played.board.unwrap_or_default());
                self.step_ends.push(self.boards.len());
            }
            Some(Kind::SideLeft(departure)) => self.game.departures.push(departure),
            Some(Kind::GameFinished(finished)) => {
                self.game.outcome = finished.outcome;
                self.game.player1 = finished.player1;
                self.game.player2 = finished.player2;
                self.game.more_players = finished.more_players;
            }
            _ => {}
        }
        self.was_last_event_move = is_move;
    }

    /// A step's moves come with no event between them, and only the last changes the board. An opening has no turns.
    fn next_move_continues_step(&self) -> bool {
        let kind = self.game.kind.unwrap_or_default();
        let played = self.boards.len();
        self.was_last_event_move
            && kind.own_order
            && (self.has_started || kind.simultaneous)
            && self.board_after(played) == self.board_after(played.saturating_sub(1))
    }

    fn board_after(&self, ply: usize) -> Option<&pb::Board> {
        match ply.checked_sub(1) {
            Some(index) => self.boards.get(index),
            None => self.game.board.as_ref(),
        }
    }

    /// The seat of the player with this name.
    pub fn seat_of(&self, player: &str) -> pb::Seat {
        decode::seats(&self.game).find(|seat| seat.name == player).cloned().unwrap_or_default()
    }

    /// Renders the game from `player`'s point of view. `context`, such as a round's name, follows the opponents' names.
    pub fn render_for(&self, player: &str, context: Option<&str>) -> Markup {
        let own = self.seat_of(player);
        let side = decode::side(own.side);
        let opponents = decode::seats(&self.game).filter(|seat| seat.side != own.side);
        let outcome = self.game.outcome.clone().unwrap_or_default();
        let (result, css_class) = result_for(&outcome, own.side);
        let blunder = self.losing_move().filter(|blunder| blunder.side == side);
        let side_name = self.rules.look().side_name(side);
        let stderr = anstream::adapter::strip_str(&own.stderr_tail).to_string();
        html! {
            details.played {
                summary {
                    b class=(css_class) { (result) }
                    " as " (side.to_string())
                    @if let Some(side_name) = side_name { " (" (side_name) ")" }
                    @for (index, opponent) in opponents.enumerate() {
                        (if index == 0 { " against " } else { ", " }) (name(&opponent.name))
                    }
                    @if let Some(context) = context { ", " (context) }
                    small { (printable(&self.explain(&outcome, own.side))) }
                }
                @if let Some(blunder) = blunder { p { (describe_blunder(&blunder)) } }
                .replay data-replay=(self.data_for(side)) {}
                @if !stderr.trim().is_empty() { h3 { "The end of its stderr" } pre { (stderr) } }
            }
        }
    }

    /// Why the game ended. The outcome's message may quote any side that forfeited, so it is only for that side.
    fn explain(&self, outcome: &pb::Outcome, own_side: i32) -> String {
        let forfeits = outcome.places.iter().filter(|place| place.forfeit() != pb::EndReason::Unspecified);
        let is_pair = decode::seats(&self.game).count() == 2;
        if outcome.places.is_empty() {
            let who = if is_pair { "both players" } else { "every player" };
            return format!("{who} failed to start; its other games say why");
        }
        if forfeits.clone().all(|place| place.side == own_side) {
            return outcome.message.clone();
        }
        let describe = |place: &pb::Place| {
            let departure = self.game.departures.iter().find(|departure| departure.side == place.side);
            let detail = in_words(departure.map_or(&outcome.detail, |departure| &departure.detail));
            match departure {
                Some(departure) if place.side == own_side => departure.message.clone(),
                _ if is_pair && place.side != own_side => format!("the opponent forfeited ({detail})"),
                _ => format!("{} forfeited ({detail})", decode::side(place.side)),
            }
        };
        forfeits.map(describe).collect::<Vec<_>>().join("; ")
    }

    fn losing_move(&self) -> Option<Blunder> {
        let mut position = Position::from(self.rules.compiled().filter(|rules| rules.is_solvable())?);
        for played in &self.game.moves {
            position.play(position.parse(&played.notation).ok()?).ok()?;
        }
        position.losing_move()
    }

    /// The moves before and after each step.
    fn steps(&self) -> impl Iterator<Item = Range<usize>> {
        let starts = [&0].into_iter().chain(&self.step_ends);
        starts.zip(&self.step_ends).map(|(&start, &end)| start..end)
    }

    /// The data for the page's script. Each step has only what it changed, which keeps a long game small.
    fn data_for(&self, side: Side) -> Value {
        let side_and_text = |played: &pb::Move| json!([decode::side(played.side).name(), played.notation]);
        let steps = self.steps().map(|plies| Value::from_iter(self.game.moves[plies].iter().map(side_and_text)));
        let views = [self].into_iter().chain(&self.other_views).map(|view| {
            let change_in =
                |plies: Range<usize>| Some(change(view.board_after(plies.start)?, view.board_after(plies.end)?));
            json!({ "start": view.game.board, "changes": Value::from_iter(self.steps().filter_map(change_in)) })
        });
        json!({
            "look": look_of(&self.rules),
            "steps": Value::from_iter(steps),
            "views": Value::from_iter(views),
            "ownView": side.index().min(self.other_views.len()),
            "sideCount": decode::seats(&self.game).count(),
            "winningLine": self.game.outcome.as_ref().map(|outcome| &outcome.winning_line),
        })
    }
}

/// The card that holds a player's `games`.
pub fn card(title: &str, games: &[Markup]) -> Markup {
    html! {
        section.card {
            h2 { (title) }
            @for game in games { (game) }
            @if games.is_empty() { p.quiet { "None so far." } }
        }
    }
}

/// The cause of a forfeit, in the dashboard's words.
pub fn in_words(detail: &str) -> String {
    let words = match detail {
        "move_timeout" | "clock" => "out of time",
        "illegal" => "illegal move",
        "malformed" => "unreadable move",
        "cannot_start" => "could not start",
        "start_timeout" => "did not start in time",
        "exited" => "quit early",
        "closed_output" => "closed its output",
        "line_too_long" => "wrote too long a line",
        "bad_option" => "refused an option",
        "call_failed" => "answered with an error",
        "rules_error" => "error in the rules",
        "join_timeout" => "did not join",
        "reported" => "failed",
        other => other,
    };
    words.replace('_', " ")
}

/// How `side` did, in a few words, and their CSS class.
fn result_for(outcome: &pb::Outcome, side: i32) -> (String, &'static str) {
    let Some(place) = outcome.places.iter().find(|place| place.side == side) else {
        return ("No result".into(), "level");
    };
    let side_count = outcome.places.len();
    let is_last = outcome.places.iter().all(|other| other.rank <= place.rank);
    let (words, css_class) = match place.rank {
        1 if side_count == 1 && place.points.is_some() => ("Finished".into(), "level"),
        1 if outcome.draw => ("Drew".into(), "level"),
        1 if outcome.winner == side => ("Won".into(), "ahead"),
        1 => ("Shared first place".into(), "ahead"),
        _ if side_count <= 2 => ("Lost".into(), "behind"),
        rank => (format!("Place {rank} of {side_count}"), if is_last { "behind" } else { "level" }),
    };
    match place.points {
        Some(points) => (format!("{words} (points: {})", text::points(points)), css_class),
        None => (words, css_class),
    }
}

fn change(before: &pb::Board, now: &pb::Board) -> Value {
    let changed_rows: Vec<_> =
        now.rows.iter().enumerate().filter(|&(index, row)| before.rows.get(index) != Some(row)).collect();
    let mut change = json!({ "rows": changed_rows });
    if now.rows.len() != before.rows.len() {
        change["height"] = json!(now.rows.len());
    }
    if now.labels != before.labels {
        change["labels"] = json!(now.labels);
    }
    if now.lines != before.lines {
        change["lines"] = json!(now.lines);
    }
    if now.scores != before.scores {
        change["scores"] = json!(now.scores);
    }
    if now.drawing != before.drawing {
        change["drawing"] = json!(now.drawing);
    }
    change
}
