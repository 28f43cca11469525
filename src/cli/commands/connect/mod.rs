//! `referee connect`: makes a local program one of a server's bots.

mod games;
mod offer;
mod outbox;
mod report_limit;
mod reporter;

use std::path::PathBuf;
use std::pin::pin;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryFutureExt, stream};
use tonic::{Response, Status};
use uuid::Uuid;

use self::games::RelayedGames;
use self::offer::GameOffer;
use self::outbox::ClientOutbox;
use self::report_limit::ReportPriority;
use crate::bots::{self, CommandLine, IdleBudget, LineEnd, Program, Protocol, Reuse};
use crate::cli::args::sandbox::SandboxArgs;
use crate::cli::args::{logging, remote};
use crate::cli::signals::Signals;
use crate::cli::{Error, Result, secrets, server_rules};
use crate::client::{Backoff, Client, describe, is_transient};
use crate::config::set_flag::{self, Setting};
use crate::config::{rules, sandbox, values};
use crate::rules::RulesPattern;
use crate::text::{printable, quoted};
use crate::wire::pb::play_request::Message;
use crate::wire::pb::play_response::Update;
use crate::wire::{pb, refusal_reason, retry_after};

/// How long a stopping bot waits for the server to read its last messages.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(1);

/// How long a stopping bot with no game tries to reach a server that may have another of its pairing's games for it.
const PAIRING_TIMEOUT: Duration = Duration::from_mins(1);

const DRAIN: Message = Message::Drain(pb::Drain {});

#[derive(clap::Args)]
#[command(
    after_help = "On SIGTERM or Ctrl-C it finishes its games and its pairing, and exits. A second signal forfeits them."
)]
pub struct Args {
    /// What games will name the bot by
    #[arg(long, env = "REFEREE_BOT_NAME")]
    name: String,
    /// Keeps the name from others on a server without API keys; give the same on each machine [default: one kept for this user]
    #[arg(long, env = "REFEREE_BOT_SECRET", hide_env_values = true)]
    secret: Option<String>,
    /// Processes at one time; a game against itself takes two [default: the number of cores]
    #[arg(long, value_name = "N", value_parser = values::at_least_one())]
    concurrency: Option<usize>,
    /// Rules that it plays, such as tictactoe or gomoku:*; may be repeated [default: by --protocol, all for json, chess
    /// for uci, go:* for gtp, gomoku:* for gomocup, else all classic games]
    #[arg(long, value_name = "SPEC", value_parser = rules::pattern)]
    rules: Vec<RulesPattern>,
    /// Be paired on this ladder of the server's; may be repeated
    #[arg(long = "ladder", value_name = "NAME")]
    ladders: Vec<String>,
    /// Let teams create unrated games against it
    #[arg(long)]
    accept_challenges: bool,
    /// A label for this version of the bot, which its games record and its page on a ladder compares
    #[arg(long, env = "REFEREE_BOT_VERSION", value_name = "TEXT")]
    bot_version: Option<String>,
    /// A key of the command's, such as env.THREADS=2; may be repeated, and wins over a flag. The keys are dir, protocol,
    /// startup, env.NAME, option.NAME, nodes, depth, info.NAME, line_end, reuse, pause, sandbox, memory, total_memory, processes and readable
    #[arg(long = "set", value_name = "KEY=VALUE")]
    settings: Vec<Setting>,
    /// What the command speaks: json, uci, ugi, gtp, gomocup or cs4341 [default: uci for chess, gtp for go, json for a
    /// game that is not classic, gomocup for a program named pbrain-*, else cs4341]
    #[arg(long, value_name = "NAME")]
    protocol: Option<Protocol>,
    /// How long the command needs to start; under a short time limit, games wait for that
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = values::duration)]
    startup: Duration,
    /// How the lines to a Gomocup engine end: crlf or lf
    #[arg(long, value_name = "NAME", default_value = "crlf")]
    line_end: LineEnd,
    #[command(flatten)]
    sandbox: SandboxArgs,
    /// An absolute path that the sandbox also shows, read-only; may be repeated
    #[arg(long, value_name = "PATH", requires = "sandbox", value_parser = sandbox::readable_path)]
    readable: Vec<PathBuf>,
    #[command(flatten)]
    server: remote::ServerArgs,
    #[command(flatten)]
    logging: logging::Args,
    /// The program and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<String>,
}

/// Keeps a stream to the server open, and passes its updates to the games.
struct ConnectSession<'a> {
    client: Client,
    hello: pb::Hello,
    offer: GameOffer<'a>,
    games: RelayedGames<'a>,
    outbox: &'a ClientOutbox,
    signals: Signals,
    /// Set by the first signal. The bot then finishes its games, and takes no new ones.
    is_draining: bool,
}

enum PlayStreamEnd {
    Stopped,
    Broken { status: Status, was_welcomed: bool },
}

pub async fn run(args: Args) -> Result {
    let mut program = args.program()?;
    // Which argument is a script is only a guess, so a missing script is not an error by itself.
    if let Some(why) = program.why_missing()
        && (!program.exists() || program.mistake().is_some())
    {
        return Err(Error::Failed(format!("there is no program to start: {why}")));
    }
    program.sandbox.readable.extend(args.readable.iter().cloned());
    let private: Vec<_> = secrets::users_secret_file().into_iter().collect();
    sandbox::confine([(args.name.as_str(), &mut program)], &args.sandbox.settings(), &private)?;
    let rules = GameOffer::new(&program, &args.rules)?.sample_rules();
    program.reuse_engines(&rules, Reuse::Always, &IdleBudget::new(args.capacity()));
    let offer = GameOffer::new(&program, &args.rules)?;
    let hello = args.hello(&offer)?;
    let client = args.server.credentials.builder(&args.server.url)?.connect_lazily()?;
    let _log = logging::start(&args.logging);
    secrets::hide_from_children();
    bots::check_options(&args.name, &program, &rules).await.map_err(Error::Usage)?;

    let outbox = ClientOutbox::default();
    let games = RelayedGames::new(&program, hello.capacity as usize, &outbox);
    let signals = Signals::catch()?;
    let mut session = ConnectSession { client, hello, offer, games, outbox: &outbox, signals, is_draining: false };
    let outcome = session.stay_connected().await;
    outbox.close();
    session.games.shut_down().await;
    program.retire_engines().await;
    outcome
}

impl Args {
    fn program(&self) -> Result<Program> {
        let command = CommandLine::from_words(self.command.clone()).map_err(Error::Usage)?;
        let mut program = set_flag::for_one_command(&command, self.protocol, &self.settings).map_err(Error::usage)?;
        let is_set = |key| self.settings.iter().any(|setting| setting.value_for_both(key).is_some());
        if !is_set("startup") {
            program.startup = self.startup;
        }
        if !is_set("line_end") {
            program.options.line_end = self.line_end;
        }
        Ok(program)
    }

    fn secret(&self) -> Result<String> {
        if let Some(secret) = &self.secret
            && !secret.is_empty()
        {
            return Ok(secret.clone());
        }
        match secrets::users_bot_secret(&self.server.url) {
            Ok(secret) => Ok(secret),
            // The API key protects the name instead.
            Err(_) if self.server.credentials.api_key().is_some() => Ok(String::new()),
            Err(error) => {
                Err(Error::Failed(format!("cannot keep a secret for the bot's name ({error}); give one with --secret")))
            }
        }
    }

    fn capacity(&self) -> usize {
        self.concurrency.unwrap_or_else(bots::cores).min(bots::raise_limits())
    }

    fn hello(&self, offer: &GameOffer<'_>) -> Result<pb::Hello> {
        let mut hello = pb::Hello {
            name: self.name.clone(),
            capacity: self.capacity().try_into().unwrap_or(u32::MAX),
            keeps_state: true,
            answers_heartbeats: true,
            ladders: self.ladders.clone(),
            accepts_challenges: self.accept_challenges,
            bot_version: self.bot_version.clone().unwrap_or_default(),
            instance_id: Uuid::new_v4().to_string(),
            ..Default::default()
        };
        offer.add_to(&mut hello)?;
        hello.secret = self.secret()?;
        Ok(hello)
    }
}

impl ConnectSession<'_> {
    async fn stay_connected(&mut self) -> Result {
        let mut backoff = Backoff::for_reconnecting();
        let mut last_error = None;
        let mut last_connected = Instant::now();
        while let PlayStreamEnd::Broken { status, was_welcomed } = self.connect_and_play().await? {
            if !should_reconnect(&status) {
                return Err(status.into());
            }
            if was_welcomed {
                backoff = Backoff::for_reconnecting();
                last_error = None;
                last_connected = Instant::now();
            }
            let may_owe_a_game = !self.hello.ladders.is_empty() && last_connected.elapsed() < PAIRING_TIMEOUT;
            if self.is_draining && self.games.is_empty() && !may_owe_a_game {
                break;
            }
            let error = describe(&status);
            if last_error.as_ref() != Some(&error) {
                tracing::warn!("not connected, and will keep trying: {}", printable(&error));
                last_error = Some(error);
            }
            tokio::select! {
                () = backoff.wait() => {}
                never = self.games.keep_playing() => match never {},
                () = self.signals.next() => {
                    if self.is_draining || self.games.is_empty() {
                        break;
                    }
                    start_draining(&mut self.is_draining);
                }
            }
        }
        Ok(())
    }

    /// Fails if the server says that one of the games is of a kind that the program cannot play.
    async fn connect_and_play(&mut self) -> Result<PlayStreamEnd> {
        if self.offer.needs_server_kinds() {
            let kinds = tokio::select! {
                kinds = server_rules::kinds(&self.client) => kinds,
                () = self.signals.next() => return Ok(PlayStreamEnd::Stopped),
            };
            match kinds {
                Ok(kinds) => self.offer.server_kinds = Some(kinds),
                Err(status) => return Ok(PlayStreamEnd::Broken { status, was_welcomed: false }),
            }
            self.offer.add_to(&mut self.hello)?;
        }
        Ok(self.play_on_new_stream().await)
    }

    async fn play_on_new_stream(&mut self) -> PlayStreamEnd {
        let Self { client, hello, games, outbox, signals, is_draining, .. } = self;
        let mut first_messages = vec![Message::Hello(pb::Hello { resume: games.seats(), ..hello.clone() })];
        if *is_draining {
            first_messages.push(DRAIN);
        }
        let requests =
            stream::iter(first_messages).chain(outbox.open()).map(|message| pb::PlayRequest { message: Some(message) });
        let mut updates = pin!(client.play(requests).map_ok(Response::into_inner).try_flatten_stream());

        let mut was_welcomed = false;
        loop {
            let next = tokio::select! {
                next = updates.next() => next.unwrap_or_else(|| Err(Status::unavailable("the server ended the stream"))),
                never = games.keep_playing() => match never {},
                () = signals.next() => {
                    if *is_draining || (!was_welcomed && games.is_empty()) {
                        break;
                    }
                    start_draining(is_draining);
                    outbox.send_answer(DRAIN, None, ReportPriority::Routine).await;
                    continue;
                }
            };
            let update = match next {
                Ok(response) => response.update,
                Err(status) => {
                    outbox.close();
                    return PlayStreamEnd::Broken { status, was_welcomed };
                }
            };
            match update {
                Some(Update::Welcome(_)) => {
                    tracing::info!("connected as {}, with capacity {}", quoted(&hello.name), hello.capacity);
                    was_welcomed = true;
                }
                Some(Update::Drained(_)) => {
                    tracing::info!("all of its games are over, so it stops");
                    break;
                }
                _ => {}
            }
            games.handle_update(update);
        }

        let close_stream = async {
            games.forfeit_all().await;
            outbox.close();
            while let Some(Ok(_)) = updates.next().await {}
        };
        let _ = tokio::time::timeout(CLOSE_TIMEOUT, close_stream).await;
        PlayStreamEnd::Stopped
    }
}

fn start_draining(is_draining: &mut bool) {
    *is_draining = true;
    tracing::info!("taking no new games, and finishing any in hand; a second signal forfeits them");
}

/// Besides transient errors, this program's own broken stream can cause two refusals. The broken stream may still count
/// against the limit on streams, and its hello may arrive late and replace the newer stream.
fn should_reconnect(status: &Status) -> bool {
    let is_replaced = refusal_reason(status).is_some_and(|reason| reason == "STREAM_REPLACED");
    is_replaced || retry_after(status).is_some() || is_transient(status)
}
