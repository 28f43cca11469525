//! Decides where each of a tournament's games gets its random draws from.

use super::plan::{Plan, RandomChoice};
use super::schedule::GamePairing;
use super::stored_header::TournamentHeader;
use crate::arena::{BotKind, Player};
use crate::rules::Deal;
use crate::runner::Runner;

#[derive(Clone, Copy)]
pub(super) enum DrawSource {
    /// The plan's seed and this salt give each game a seed.
    GameSeeds { salt: u64 },
    /// As well as that, the games of one rotation share a deal.
    DuplicateDeals { salt: u64 },
    /// Each game draws a seed of its own, so that nothing which a player can read predicts it.
    Unpredictable,
    /// As well as that, all agents of a game of one get the same deals, from this secret.
    SecretDeals(u64),
}

impl DrawSource {
    /// `players` are the tournament's agents.
    pub fn new(header: &TournamentHeader, runner: &Runner, players: &[Player]) -> Self {
        let salt = header.deal_secret.unwrap_or(0);
        let is_local = header.concurrency.is_none();
        if header.plan.rules.kind().is_classic() {
            Self::GameSeeds { salt }
        } else if is_local {
            if header.plan.has_duplicate_deals() { Self::DuplicateDeals { salt } } else { Self::GameSeeds { salt } }
        } else {
            match header.deal_secret {
                Some(secret) if starts_afresh(runner, players) => Self::SecretDeals(secret),
                _ => Self::Unpredictable,
            }
        }
    }

    pub fn seed(self, plan: &Plan, number: u32) -> Option<u64> {
        match self {
            Self::GameSeeds { salt } | Self::DuplicateDeals { salt } => {
                Some(plan.rng(RandomChoice::Game, number).next_seed() ^ salt)
            }
            Self::Unpredictable | Self::SecretDeals(_) => None,
        }
    }

    /// The game's `players` are checked again, since a server's bots can change while a tournament runs.
    pub fn deal(
        self,
        plan: &Plan,
        stage: usize,
        pairing: &GamePairing,
        runner: &Runner,
        players: &[Player],
    ) -> Option<Deal> {
        let seed = match self {
            Self::DuplicateDeals { salt } => plan.seed ^ salt,
            Self::SecretDeals(secret) if starts_afresh(runner, players) => secret,
            _ => return None,
        };
        // Each table has deals of its own, so that no one deal decides a tournament.
        let is_shared_by_all = plan.is_match() || plan.players_per_game == 1;
        let number = if is_shared_by_all { pairing.opening.into() } else { pairing.table_key(plan, stage) >> 1 };
        Some(Deal::new(seed, number + 1))
    }
}

/// Whether none of the players can remember a deal from another game. One whose bot has gone only forfeits.
fn starts_afresh(runner: &Runner, players: &[Player]) -> bool {
    let mut bots = players.iter().filter_map(|player| runner.bot_of(player));
    bots.all(|bot| matches!(bot.kind(), BotKind::BuiltIn | BotKind::Process))
}
