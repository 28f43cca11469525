//! The games that a connected program is playing. They outlast any one stream.

use std::collections::HashMap;
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::future::{LocalBoxFuture, OptionFuture};
use futures_util::stream::FuturesUnordered;
use tokio::sync::{Semaphore, watch};

use super::outbox::ClientOutbox;
use super::reporter::SeatReporter;
use crate::bots::game_relay::{Relay, RelayOrder, RelayReport};
use crate::bots::{GameInfo, Program};
use crate::cli::ui::descriptions;
use crate::game::Notes;
use crate::rules::Rules;
use crate::text::{printable, quoted};
use crate::wire::pb::play_response::Update;
use crate::wire::{decode, pb};

/// A game's id, and the side held in it.
type GameAndSide = (String, i32);

struct RelayedGame<'a> {
    /// Tells the game's relay what the program must do next.
    orders: watch::Sender<RelayOrder>,
    reporter: Rc<SeatReporter<'a>>,
}

/// The seats that the program holds, each with a process of its own.
pub struct RelayedGames<'a> {
    program: &'a Program,
    concurrency: usize,
    /// Limits the processes. The server counts a seat as free when its game ends, which is before its process exits.
    process_slots: Arc<Semaphore>,
    held: HashMap<GameAndSide, RelayedGame<'a>>,
    /// Each game's process lives as long as its relay here is polled.
    relays: FuturesUnordered<LocalBoxFuture<'a, ()>>,
    outbox: &'a ClientOutbox,
}

impl<'a> RelayedGames<'a> {
    pub fn new(program: &'a Program, concurrency: usize, outbox: &'a ClientOutbox) -> Self {
        let process_slots = Arc::new(Semaphore::new(concurrency));
        Self { program, concurrency, process_slots, held: HashMap::new(), relays: FuturesUnordered::new(), outbox }
    }

    pub fn seats(&self) -> Vec<pb::SeatId> {
        self.held.keys().map(seat_id).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.held.is_empty()
    }

    /// The games make progress only while this is polled. Cancel-safe.
    pub async fn keep_playing(&mut self) -> Infallible {
        while self.relays.next().await.is_some() {}
        std::future::pending().await
    }

    /// Forfeits the games, so that the opponents need not wait for the clock and the record says why. A game in which
    /// the program has had no turn is left alone, since the server may yet give it to another stream.
    pub async fn forfeit_all(&self) {
        for game in self.held.values() {
            let has_had_a_turn = matches!(*game.orders.borrow(), RelayOrder::Move(_));
            if has_had_a_turn {
                game.reporter.answer(RelayReport::Failed("was stopped by its operator".into())).await;
            }
        }
    }

    /// Returns once every process is gone.
    pub async fn shut_down(mut self) {
        self.held.clear();
        while self.relays.next().await.is_some() {}
    }

    pub fn handle_update(&mut self, update: Option<Update>) {
        match update {
            Some(Update::Welcome(_)) => {
                for game in self.held.values() {
                    game.reporter.reset_sent_state();
                }
            }
            Some(Update::Heartbeat(_)) => self.outbox.send_heartbeat(),
            Some(Update::GameStarting(starting)) => self.start(starting),
            Some(Update::Turn(turn)) => {
                if let Some(game) = self.held.get(&(turn.game_id.clone(), turn.side)) {
                    game.reporter.begin_turn(&turn);
                    game.orders.send_replace(turn.into());
                }
            }
            Some(Update::GameOver(pb::GameOver { seat: Some(seat), outcome, history })) => {
                if let Some(game) = self.held.remove(&(seat.game_id.clone(), seat.side)) {
                    game.orders.send_replace(RelayOrder::Finish { history });
                    self.log_result(&seat, outcome, &game.reporter.notes);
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
        if let Some(game) = self.held.get(&key) {
            game.orders.send_replace(RelayOrder::Prepare);
            return;
        }
        // A classic game does not list its sides.
        let side_count = if starting.sides.is_empty() { 2 } else { starting.sides.len() };
        log_span(&seat).in_scope(|| {
            let side = decode::side(seat.side);
            let company = match side_count {
                1 => "on its own".into(),
                2 => format!("against {}", quoted(&starting.opponent)),
                _ => format!("against {} others", side_count - 1),
            };
            tracing::info!("starting a game of {} as {side} {company}", printable(&starting.rules));
        });

        let (orders, received) = watch::channel(RelayOrder::Prepare);
        let reporter = Rc::new(SeatReporter::new(self.outbox, seat.clone()));
        // The server moves a broken stream's games even to a stream that is full. Such a game cannot wait for a slot.
        let process_slots = if self.held.len() < self.concurrency { Some(self.process_slots.clone()) } else { None };
        self.held.insert(key, RelayedGame { orders, reporter: reporter.clone() });

        let program = self.program;
        self.relays.push(Box::pin(async move {
            let _permit = tokio::select! {
                biased;
                () = RelayOrder::until_finish(received.clone()) => return,
                permit = OptionFuture::from(process_slots.map(Semaphore::acquire_owned)) => permit,
            };
            let report = async |report| reporter.answer(report).await;
            let Ok(time_control) = decode::time_control(starting.time_control.unwrap_or_default()) else {
                let why = "is connected by a version of referee that does not know this time control";
                report(RelayReport::Failed(why.into())).await;
                return;
            };
            let game_info = GameInfo {
                rules: Rules::parse_lenient(&starting.rules),
                kind: decode::kind(starting.kind),
                side: decode::side(seat.side),
                side_count,
                time_control,
                has_position: !starting.opening.is_empty(),
                start_position: decode::given(&starting.start_position).map(Into::into),
            };
            let reporting = async {
                tokio::select! {
                    () = RelayOrder::until_finish(received.clone()) => {}
                    never = reporter.keep_reporting() => match never {},
                }
            };
            let relay = Relay { program, game_info, notes: reporter.notes.clone(), orders: received.clone(), report };
            tokio::join!(relay.run(), reporting);
        }));
    }

    fn log_result(&self, seat: &pb::SeatId, outcome: Option<pb::Outcome>, notes: &Notes) {
        let _span = log_span(seat).entered();
        let Some(outcome) = outcome else {
            tracing::warn!("the server no longer has this game for this bot");
            return;
        };
        let used =
            notes.usage().map(|usage| format!(" (this bot used {})", descriptions::describe_usage(usage.into())));
        tracing::info!("{}: {}{}", result_for(seat, &outcome), printable(&outcome.message), used.unwrap_or_default());
        if descriptions::is_forfeit_by(&outcome, seat.side) {
            let stderr = descriptions::last_lines_of_stderr(
                &self.program.command.program,
                decode::side(seat.side),
                &notes.stderr_tail(),
            );
            let unstyled = anstream::adapter::strip_str(stderr.trim_end()).to_string();
            for line in unstyled.lines() {
                tracing::warn!("{line}");
            }
        }
    }
}

fn log_span(seat: &pb::SeatId) -> tracing::Span {
    tracing::info_span!("game", game_id = %printable(&seat.game_id))
}

fn result_for(seat: &pb::SeatId, outcome: &pb::Outcome) -> String {
    let side_count = outcome.places.len();
    let rank = outcome.places.iter().find(|place| place.side == seat.side).map(|place| place.rank);
    match (outcome.winner(), rank) {
        _ if outcome.draw => "drew".into(),
        (pb::Side::Unspecified, None) => "ended".into(),
        (winner, _) if winner == seat.side() => "won".into(),
        (_, Some(rank)) if side_count > 2 => format!("took place {rank} of {side_count}"),
        _ => "lost".into(),
    }
}

fn seat_id((game_id, side): &GameAndSide) -> pb::SeatId {
    pb::SeatId { game_id: game_id.clone(), side: *side }
}
