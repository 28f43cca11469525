//! `referee connect`.

use std::collections::HashMap;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use futures_util::stream::{self, FuturesUnordered};
use futures_util::{FutureExt, StreamExt, TryFutureExt};
use tokio::sync::{mpsc, watch};
use tonic::Status;
use uuid::Uuid;

use super::signals::Signals;
use super::{Error, Result, error, keys, logging, narrator, remote, values};
use crate::bots::relay::{Order, Relay, Report};
use crate::bots::{self, Brief, CommandLine, Program, Protocol};
use crate::game::Notes;
use crate::rules::RulesPattern;
use crate::text::{printable, quoted};
use crate::wire::pb::play_request::Message;
use crate::wire::pb::play_response::Update;
use crate::wire::{Backoff, Client, decode, is_transient, pb};

/// Answers on their way to the stream. A game waits if this is full.
const BACKLOG: usize = 1024;

/// How long a stopping bot waits for the server to take its last words.
const FAREWELL_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// What games will name the bot by
    #[arg(long, env = "REFEREE_BOT_NAME")]
    name: String,
    /// Keeps the name from others on a server without API keys; give the same on each machine [default: one kept for this user]
    #[arg(long, env = "REFEREE_BOT_SECRET", hide_env_values = true)]
    secret: Option<String>,
    /// Games at one time, each with a process of its own [default: the number of cores]
    #[arg(long, value_name = "N", value_parser = values::at_least_one())]
    concurrency: Option<usize>,
    /// Rules that it plays, such as tictactoe or gomoku:*; may be repeated [default: all; gomoku:* for a Gomocup engine]
    #[arg(long, value_name = "SPEC")]
    rules: Vec<RulesPattern>,
    /// What the command speaks: cs4341 or gomocup [default: gomocup for a program named pbrain-*, else cs4341]
    #[arg(long, value_name = "NAME")]
    protocol: Option<Protocol>,
    /// How long the command needs to start; under a short time limit, games wait for that
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = values::duration)]
    startup: Duration,
    #[command(flatten)]
    server: remote::Server,
    #[command(flatten)]
    logging: logging::Args,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

/// A game's id, and the side held in it.
type SeatKey = (String, i32);

struct Game {
    orders: watch::Sender<Order>,
    notes: Notes,
}

struct Connector<'a> {
    program: &'a Program,
    games: HashMap<SeatKey, Game>,
    /// Each game's process lives as long as its relay here is polled.
    relays: FuturesUnordered<LocalBoxFuture<'a, ()>>,
    answers: mpsc::Sender<Message>,
}

pub async fn run(args: Args) -> Result {
    let mut program = Program::new(CommandLine::from_words(args.command.clone()).map_err(Error::Usage)?);
    (program.protocol, program.startup) = (args.protocol.unwrap_or(program.protocol), args.startup);
    if !program.command.exists() {
        return Err(Error::Failed(format!("there is no program {}", quoted(&program.command.program))));
    }
    let hello = args.hello(program.protocol)?;
    let client = args.server.credentials.builder(&args.server.url)?.connect_lazily()?;
    let _log = logging::start(&args.logging);
    keys::hide_from_children();
    let mut signals = Signals::catch()?;

    let (answers, mut unsent) = mpsc::channel(BACKLOG);
    let mut connector =
        Connector { program: &program, games: HashMap::new(), relays: FuturesUnordered::new(), answers };
    let outcome = connector.stay_connected(&client, &hello, &mut unsent, &mut signals).await;
    unsent.close();
    connector.games.clear();
    while connector.relays.next().await.is_some() {}
    outcome
}

impl Args {
    fn hello(&self, protocol: Protocol) -> Result<pb::Hello> {
        let secret = match self.secret.clone().filter(|secret| !secret.is_empty()) {
            Some(secret) => secret,
            None => match keys::users_bot_secret(&self.server.url) {
                Ok(secret) => secret,
                Err(_) if self.server.credentials.api_key().is_some() => String::new(),
                Err(error) => {
                    return Err(Error::Failed(format!(
                        "cannot keep a secret for the bot's name ({error}); give one with --secret"
                    )));
                }
            },
        };
        let mut rules: Vec<_> = self.rules.iter().map(ToString::to_string).collect();
        if rules.is_empty() && protocol == Protocol::Gomocup {
            rules.push("gomoku:*".into());
        }
        let capacity = self.concurrency.unwrap_or_else(bots::cores).min(bots::raise_descriptor_limit());
        Ok(pb::Hello {
            name: self.name.clone(),
            secret,
            rules,
            capacity: capacity.try_into().unwrap_or(u32::MAX),
            takes_opening: protocol.takes_position(),
            keeps_state: true,
            instance_id: Uuid::new_v4().to_string(),
            ..Default::default()
        })
    }
}

impl Connector<'_> {
    async fn stay_connected(
        &mut self,
        client: &Client,
        hello: &pb::Hello,
        unsent: &mut mpsc::Receiver<Message>,
        signals: &mut Signals,
    ) -> Result {
        let mut backoff = Backoff::for_reconnecting();
        let mut last_trouble = String::new();
        loop {
            let resume = self.games.keys().cloned().map(|(game_id, side)| pb::SeatId { game_id, side }).collect();
            let (outbound, mut queued) = mpsc::channel(BACKLOG);
            let requests = stream::iter([Message::Hello(pb::Hello { resume, ..hello.clone() })])
                .chain(stream::poll_fn(move |context| queued.poll_recv(context)))
                .map(|message| pb::PlayRequest { message: Some(message) });
            let mut client = client.clone();
            let mut updates = Box::pin(
                client.play(requests).map(|opened| opened.map(tonic::Response::into_inner)).try_flatten_stream(),
            );
            // What is unsent is dropped: the server asks again for whatever it still needs.
            while unsent.try_recv().is_ok() {}
            let pass_on = async {
                while let Some(message) = unsent.recv().await {
                    let _ = outbound.send(message).await;
                }
            };
            let mut pass_on = Box::pin(pass_on);
            let status = loop {
                tokio::select! {
                    () = &mut pass_on => {}
                    Some(()) = self.relays.next() => {}
                    update = updates.next() => match update.map(|update| update.map(|response| response.update)) {
                        Some(Ok(Some(Update::Welcome(_)))) => {
                            tracing::info!("connected as {}, for {} games at a time", quoted(&hello.name), hello.capacity);
                            (backoff, last_trouble) = (Backoff::for_reconnecting(), String::new());
                        }
                        Some(Ok(update)) => self.obey(update),
                        Some(Err(status)) => break status,
                        None => break Status::unavailable("the server ended the stream"),
                    },
                    () = signals.next() => {
                        drop(pass_on);
                        let farewell = async {
                            self.give_up_games(outbound).await;
                            while let Some(Ok(_)) = updates.next().await {}
                        };
                        let _ = tokio::time::timeout(FAREWELL_TIMEOUT, farewell).await;
                        return Ok(());
                    }
                }
            };
            if !is_transient(&status) {
                return Err(status.into());
            }
            let trouble = error::describe(&status);
            if trouble != last_trouble {
                tracing::warn!("not connected, and will keep trying: {}", printable(&trouble));
                last_trouble = trouble;
            }
            let keep_playing = async {
                while self.relays.next().await.is_some() {}
                std::future::pending().await
            };
            tokio::select! {
                () = backoff.wait() => {}
                () = keep_playing => {}
                () = signals.next() => return Ok(()),
            }
        }
    }

    /// So that the opponents need not wait for the clock, and the record says why.
    async fn give_up_games(&self, outbound: mpsc::Sender<Message>) {
        for ((game_id, side), game) in &self.games {
            let seat = pb::SeatId { game_id: game_id.clone(), side: *side };
            let _ = outbound
                .send(to_message(Report::Failed("was stopped by its operator".into()), seat, &game.notes))
                .await;
        }
    }

    fn obey(&mut self, update: Option<Update>) {
        match update {
            Some(Update::GameStarting(starting)) => self.start(starting),
            Some(Update::Turn(turn)) => {
                if let Some(game) = self.games.get(&(turn.game_id, turn.side)) {
                    game.orders
                        .send_replace(Order::Move { history: turn.history, clock: turn.clock.and_then(decode::span) });
                }
            }
            Some(Update::GameOver(pb::GameOver { seat: Some(seat), outcome, history })) => {
                if let Some(game) = self.games.remove(&(seat.game_id.clone(), seat.side)) {
                    game.orders.send_replace(Order::Finish { history });
                    self.log_result(&seat, outcome, &game.notes);
                }
            }
            Some(Update::Rejection(rejection)) => {
                tracing::debug!(game_id = %printable(&rejection.game_id), "{}", printable(&rejection.message));
            }
            _ => {}
        }
    }

    fn start(&mut self, starting: pb::GameStarting) {
        let seat = starting.seat.unwrap_or_default();
        let key = (seat.game_id.clone(), seat.side);
        if let Some(game) = self.games.get(&key) {
            game.orders.send_replace(Order::Prepare);
            return;
        }
        let ((orders, received), notes) = (watch::channel(Order::Prepare), Notes::default());
        self.games.insert(key, Game { orders, notes: notes.clone() });
        let (program, answers) = (self.program, self.answers.clone());
        self.relays.push(Box::pin(async move {
            let report = async |report| _ = answers.send(to_message(report, seat.clone(), &notes)).await;
            let (Ok(rules), Ok(time_control)) =
                (starting.rules.parse(), decode::time_control(starting.time_control.unwrap_or_default()))
            else {
                return report(Report::Failed(
                    "is connected by a version of referee that does not know this game".into(),
                ))
                .await;
            };
            let brief =
                Brief { rules, side: decode::side(seat.side), time_control, has_position: starting.has_opening };
            Relay { program, brief, notes: notes.clone(), orders: received, report }.run().await;
        }));
    }

    fn log_result(&self, seat: &pb::SeatId, outcome: Option<pb::Outcome>, notes: &Notes) {
        let _span = tracing::info_span!("game", game_id = %printable(&seat.game_id)).entered();
        let Some(outcome) = outcome else { return tracing::warn!("the server no longer has this game for this bot") };
        tracing::info!("{}", printable(&outcome.message));
        if narrator::is_forfeit_by(&outcome, seat.side) {
            let stderr = narrator::last_lines_of_stderr(
                &self.program.command.program,
                decode::side(seat.side),
                &notes.stderr_tail(),
            );
            anstream::adapter::strip_str(stderr.trim_end())
                .to_string()
                .lines()
                .for_each(|line| tracing::warn!("{line}"));
        }
    }
}

fn to_message(report: Report, seat: pb::SeatId, notes: &Notes) -> Message {
    match report {
        Report::Ready => Message::Ready(seat),
        Report::Move { ply, text, is_legal } => {
            let stderr = if is_legal { String::new() } else { notes.stderr_tail() };
            Message::Move(pb::BotMove { game_id: seat.game_id, ply, r#move: text, stderr })
        }
        Report::Failed(why) => Message::Failure(pb::BotFailure {
            seat: Some(seat),
            message: format!("it {why}"),
            stderr: notes.stderr_tail(),
        }),
    }
}
