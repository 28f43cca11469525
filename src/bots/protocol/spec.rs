//! Describes a line protocol to the code that chooses, configures and runs programs.

use super::{Dialogue, GameInfo};
use crate::rules::Rules;

/// All that the rest of the referee knows of a protocol.
pub struct ProtocolSpec {
    pub name: &'static str,
    /// Whether a program with this file name is taken to speak it, under these rules, if no protocol is named.
    pub is_usual_for: fn(&str, &Rules) -> bool,
    /// The games that a connected program offers by default. Empty for all that the protocol carries.
    pub usual_rules: &'static [&'static str],
    /// Otherwise it carries only classic games, and perhaps only some of them.
    pub carries_all_kinds: bool,
    /// A program can be given a game that already has moves.
    pub takes_position: bool,
    pub handshake: Handshake,
    pub reuse: Reuse,
    /// The keys of [`EngineOptions`](super::EngineOptions) that it passes on.
    pub keys: &'static [&'static str],
    /// A move may come with the engine's score.
    pub reports_scores: bool,
    /// For the operator of a program that does not get through the handshake.
    pub handshake_hint: Option<&'static str>,
    pub dialogue: fn(GameInfo) -> NewDialogue,
}

/// The error says why the protocol cannot carry the game, as the rest of "the bot ...".
pub type NewDialogue = Result<Box<dyn Dialogue>, String>;

/// When a new process says that it is ready.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Handshake {
    Never,
    /// It may go on loading afterwards.
    Early,
    OnceLoaded,
}

/// When a process is kept for a later game. The key `reuse` overrides all but `Never`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reuse {
    Never,
    IfAsked,
    InMatches,
    /// Also in local tournaments, and by `referee connect`.
    Always,
}
