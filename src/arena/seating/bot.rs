//! The trait that every kind of bot implements.

use std::time::Duration;

use futures_util::future::BoxFuture;

use super::queue::Pool;
use super::seat::Seat;
use crate::rules::Rules;

pub trait Bot: Send + Sync {
    fn kind(&self) -> BotKind;

    fn terms(&self) -> BotTerms;

    /// Whether its moves may come through another node.
    fn is_connected(&self) -> bool {
        false
    }

    fn accepts_challenges(&self) -> bool {
        matches!(self.kind(), BotKind::BuiltIn)
    }

    /// Whether it has asked to be paired on this ladder, on a stream that is [responsive](Self::is_responsive).
    fn has_joined(&self, _ladder: &str) -> bool {
        false
    }

    /// `false` if it is away or draining, or has missed a deadline and has yet to show that it is alive. This only
    /// holds new pairings back: a game that has been paired is played, and counts.
    fn is_responsive(&self) -> bool {
        true
    }

    /// Says why it cannot play under these rules, as the rest of the sentence "the bot ...".
    fn check(&self, _rules: &Rules) -> Result<(), String> {
        Ok(())
    }

    /// Whether it can join a game of these rules that already has moves.
    fn takes_opening(&self, _rules: &Rules) -> bool {
        self.terms().takes_opening
    }

    /// The rest of the same sentence, for a bot whose terms allow no opening.
    fn why_no_opening(&self) -> &'static str {
        "cannot take an opening"
    }

    /// Plays one game, and returns once that is over for its side and the bot has cleaned up.
    fn play(&self, seat: Seat) -> BoxFuture<'_, ()>;
}

pub enum BotKind {
    BuiltIn,
    Process,
    Endpoint,
    Connected(BotConnections),
}

/// What a connected bot's streams offer, together.
pub struct BotConnections {
    pub streams: usize,
    pub capacity: usize,
    pub seats_held: usize,
    pub rules: Vec<String>,
    pub all_kinds: bool,
    pub ladders: Vec<String>,
}

/// What a bot needs, and what it can do.
#[derive(Clone, Debug, Default)]
pub struct BotTerms {
    /// Extra time on its first move.
    pub startup: Duration,
    pub takes_opening: bool,
    /// Whether it can try again after an illegal move.
    pub takes_back: bool,
    /// It moves at once, and on the clock's thread.
    pub is_instant: bool,
    /// Where each of its games takes a seat from. With a pool, a game waits for
    /// [`SeatHandle::ready`](super::seat::SeatHandle::ready).
    pub pool: Option<Pool>,
}
