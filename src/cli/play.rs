//! `referee play`.

use std::sync::Arc;
use std::time::Duration;

use super::console::Console;
use super::human::Keyboard;
use super::narrator::Narrator;
use super::signals::Signals;
use super::trace::Trace;
use super::{Error, Result, values};
use crate::arena::{Arena, Created, GameRequest, Limits, Player, Secret, Submission, Update, Watch};
use crate::bots::{self, Protocol};
use crate::game::{EventKind, TimeControl};
use crate::rules::Rules;
use crate::wire::{encode, pb, to_json};

const HUMAN: &str = "human";

#[derive(clap::Args)]
pub struct Args {
    /// Plays X: random, minimax, human, or a command in quotes
    player1: String,
    /// Plays O
    player2: String,
    /// The game, such as tictactoe:size=4, mnk:width=7,height=6,k=4, gomoku or laskermorris
    #[arg(long, value_name = "SPEC", default_value = "tictactoe")]
    rules: Rules,
    /// The limit on each move [default: 5s for bots, unless --clock is given; none for people]
    #[arg(long, value_name = "DURATION", value_parser = values::positive_duration)]
    timeout: Option<Duration>,
    /// Each side's time for the whole game and its increment, such as 60s+1s
    #[arg(long, value_name = "TIME[+INCREMENT]", value_parser = values::clock)]
    clock: Option<(Duration, Duration)>,
    /// What the commands speak: cs4341 or gomocup [default: gomocup for a program named pbrain-*, else cs4341]
    #[arg(long, value_name = "NAME")]
    protocol: Option<Protocol>,
    /// Moves that are on the board before play starts, such as b2,a1
    #[arg(long, value_name = "MOVES")]
    opening: Vec<String>,
    /// Draw who plays X
    #[arg(long)]
    random_assignment: bool,
    /// Fixes the draw and the built-in bots' choices
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Write every line exchanged with a command to stderr, with its time and side
    #[arg(long)]
    trace: bool,
    /// Print only the final game, as proto3 JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args) -> Result {
    let trace = args.trace.then(Trace::to_stderr);
    let request = args.to_request(trace.as_ref())?;
    let has_human = request.players.iter().any(|player| player.bot.is_none());
    // With --json a person still needs to see the board, so it goes to stderr.
    let console = if args.json { Console::Stderr } else { Console::Stdout };
    let mut narrator = (has_human || !args.json).then(Narrator::default);
    let tell = |event: &pb::GameEvent| narrator.as_mut().map(|narrator| narrator.tell(event)).unwrap_or_default();

    let game = play_here(request, console, tell).await;
    if let Some(trace) = trace {
        trace.finish("the trace").await;
    }
    let game = game?;
    if args.json {
        Console::Stdout.print(to_json(&game)? + "\n").await?;
    }
    Ok(())
}

impl Args {
    fn to_request(&self, trace: Option<&Trace>) -> Result<GameRequest> {
        let is_timed = self.timeout.is_some() || self.clock.is_some();
        let player = |word: &str| match word {
            HUMAN => Ok(Player { name: HUMAN.into(), untimed: !is_timed, ..Player::default() }),
            _ => bots::player_from(word, |program| {
                program.protocol = self.protocol.unwrap_or(program.protocol);
                program.tracer = trace.map(|trace| trace.tracer.clone());
            }),
        };
        let players = [player(&self.player1).map_err(Error::Usage)?, player(&self.player2).map_err(Error::Usage)?];
        let time_control = match players.iter().all(|player| player.untimed) {
            true => TimeControl::UNLIMITED,
            false => TimeControl::from_limits(self.timeout, self.clock).map_err(Error::usage)?,
        };
        Ok(GameRequest {
            rules: self.rules.clone(),
            players,
            random_assignment: self.random_assignment,
            time_control,
            opening: self.opening.iter().flat_map(|list| split_moves(&self.rules, list)).collect(),
            seed: self.seed,
            ..GameRequest::default()
        })
    }
}

/// Commas separate moves. So do spaces, once the words before them make up a move.
fn split_moves(rules: &Rules, list: &str) -> Vec<String> {
    let words_in_move = rules.start().moves().first().map_or(1, |&legal| rules.notation(legal).split(' ').count());
    let moves_in = |part: &str| {
        part.split_whitespace()
            .collect::<Vec<_>>()
            .chunks(words_in_move)
            .map(|words| words.join(" "))
            .collect::<Vec<_>>()
    };
    list.split(',').flat_map(moves_in).collect()
}

/// Plays one game on an arena of its own, and prints what `tell` makes of each event. Whatever
/// happens, its bots are gone when this returns.
pub async fn play_here(
    request: GameRequest,
    console: Console,
    tell: impl FnMut(&pb::GameEvent) -> String,
) -> Result<pb::Game> {
    let mut signals = Signals::catch()?;
    bots::raise_descriptor_limit();
    let arena = Arena::start(
        Limits { idle_timeout: Duration::MAX, keep_finished: Duration::MAX, ..Limits::DEFAULT },
        Secret::draw()?,
    );
    let created = arena.create(request).await?;
    let followed = tokio::select! {
        followed = follow(&arena, &created, console, tell) => followed,
        () = signals.next() => Err(Error::failed("interrupted; the game has no result")),
    };
    arena.shut_down().await;
    followed?;
    Ok(encode::game(&arena.get(created.record.setup.id).await?))
}

async fn follow(
    arena: &Arc<Arena>,
    created: &Created,
    console: Console,
    mut tell: impl FnMut(&pb::GameEvent) -> String,
) -> Result {
    let id = created.record.setup.id;
    let mut watch = arena.watch(id, 0, None).await?;
    let mut keyboard = Keyboard::new(console);
    while let Some(Update::Event(event)) = watch.next().await {
        if let Some(cause) = watch.state().outcome().and_then(bots::obstacle) {
            return Err(Error::failed(cause));
        }
        console.print(tell(&encode::event(&event, watch.state()))).await?;
        if let (EventKind::TurnStarted { .. }, Some(token)) =
            (&event.kind, &created.seat_tokens[watch.state().to_move()])
        {
            tokio::select! {
                biased;
                _ = arena.finished(id) => {}
                moved = move_for_person(arena, &watch, token, &mut keyboard) => moved?,
            }
            console.print("\n".into()).await?;
        }
    }
    Ok(())
}

async fn move_for_person(arena: &Arena, watch: &Watch, seat_token: &str, keyboard: &mut Keyboard) -> Result {
    let (state, game) = (watch.state(), watch.state().setup.id);
    // Either call can fail only because time has run out, which the next event tells.
    match keyboard.legal_move(&state.setup.rules, &*state.position).await? {
        Some(text) => {
            drop(arena.submit(Submission { game, seat_token, text: &text, ply: None }, arena.clock().stamp()).await)
        }
        None => drop(arena.resign(game, seat_token).await),
    }
    Ok(())
}
