//! The games that a rules program holds, and the position that each is at.
//!
//! A program keeps only the latest state of each game. To go on from any other position, as after a crash, it plays
//! that position's steps again in a new game.

use std::sync::{Arc, Weak};

use foldhash::HashMap;
use serde_json::{Map, Value as Json, json};

use super::channel::RulesChannel;
use crate::rules::script::engine::Result;
use crate::rules::script::error::ScriptError;
use crate::rules::script::step_history::{GameChange, ProgramPosition, StepHistory};
use crate::rules::script::view::ReplyDigest;
use crate::rules::{Deal, Side};

/// A program is not told to forget games until it has this many.
const MIN_GAMES_TO_SWEEP: usize = 16;

/// The number by which the protocol names a game.
type GameNumber = u64;

pub struct OpenGames {
    pub channel: RulesChannel,
    /// By the address of the position, which the weak reference keeps from being used again.
    games: HashMap<usize, (Weak<ProgramPosition>, GameNumber)>,
    /// Games that failed half way through a call.
    abandoned: Vec<GameNumber>,
    last_number: GameNumber,
    next_sweep_at: usize,
}

/// A position, and the reply that describes it.
pub type ReachedPosition = (Arc<ProgramPosition>, Json);

impl OpenGames {
    pub fn new(channel: RulesChannel) -> Self {
        Self { channel, games: HashMap::default(), abandoned: Vec::new(), last_number: 0, next_sweep_at: 0 }
    }

    /// Starts the program if it is not running. Call this before each other method.
    pub fn prepare(&mut self) -> Result<()> {
        if !self.channel.is_ready() {
            self.games.clear();
            self.abandoned.clear();
            self.channel.start().map_err(ScriptError::before_the_move)?;
        }
        Ok(())
    }

    pub fn start(&mut self, start: GameChange) -> Result<ReachedPosition> {
        let number = self.new_number()?;
        self.change(number, None, start)
    }

    /// Moves the game that is at `from` on.
    pub fn step(&mut self, from: &Arc<ProgramPosition>, step: GameChange) -> Result<ReachedPosition> {
        let number = self.number_of(from)?;
        self.games.remove(&address(from));
        self.change(number, Some(from.0.clone()), step)
    }

    /// Returns the position in a second game, which draws from `deal`.
    pub fn copy(&mut self, of: &Arc<ProgramPosition>, deal: Deal) -> Result<Arc<ProgramPosition>> {
        let original = self.number_of(of)?;
        let number = self.new_number()?;
        let change = GameChange::Copy(deal);
        self.send(number, original, &change)?;
        Ok(self.keep(number, StepHistory { before: Some(of.0.clone()), change, digest: of.0.digest }))
    }

    /// For a call that changes no game.
    pub fn ask(&mut self, at: &Arc<ProgramPosition>, mut request: Json) -> Result<Json> {
        request["game"] = self.number_of(at)?.into();
        self.channel.call(request)
    }

    fn change(
        &mut self,
        number: GameNumber,
        before: Option<Arc<StepHistory>>,
        change: GameChange,
    ) -> Result<ReachedPosition> {
        let reply = self.send(number, number, &change)?;
        Ok((self.keep(number, StepHistory { before, change, digest: digest(&reply) }), reply))
    }

    fn keep(&mut self, number: GameNumber, history: StepHistory) -> Arc<ProgramPosition> {
        let position = Arc::new(ProgramPosition(Arc::new(history)));
        self.games.insert(address(&position), (Arc::downgrade(&position), number));
        position
    }

    fn number_of(&mut self, position: &Arc<ProgramPosition>) -> Result<GameNumber> {
        if let Some(&(_, number)) = self.games.get(&address(position)) {
            return Ok(number);
        }
        self.replay(position).map_err(ScriptError::before_the_move)
    }

    fn replay(&mut self, position: &Arc<ProgramPosition>) -> Result<GameNumber> {
        let number = self.new_number()?;
        for (index, link) in position.0.in_order().into_iter().enumerate() {
            let reply = self.send(number, number, &link.change)?;
            if !matches!(link.change, GameChange::Copy(_)) && digest(&reply) != link.digest {
                self.abandoned.push(number);
                let problem = format!("when it plays the game again, it comes to another position at step {index}");
                return Err(self.channel.error(&problem));
            }
        }
        self.games.insert(address(position), (Arc::downgrade(position), number));
        Ok(number)
    }

    /// `original` is the game that a copy is made of.
    fn send(&mut self, number: GameNumber, original: GameNumber, change: &GameChange) -> Result<Json> {
        let request = match change {
            GameChange::Start { params, side_count, deal } => {
                let sides = side_names(*side_count);
                json!({ "call": "start", "game": number, "params": params, "sides": sides, "seed": deal.map(Deal::to_hex) })
            }
            GameChange::Copy(deal) => json!({ "call": "copy", "game": number, "of": original, "seed": deal.to_hex() }),
            GameChange::Step(step) => {
                let played = step.moves.iter().filter(|(side, _)| !step.leavers.contains(*side));
                let moves: Map<_, _> = played.map(|(side, text)| (side.name().into(), Json::from(&**text))).collect();
                let leavers: Vec<_> = step.leavers.iter().map(Side::name).collect();
                json!({ "call": "step", "game": number, "moves": moves, "leavers": leavers })
            }
        };
        self.channel.call(request).inspect_err(|_| self.abandoned.push(number))
    }

    /// First has the program forget the games that nobody holds, if the number of games has doubled since it last did.
    fn new_number(&mut self) -> Result<GameNumber> {
        if self.games.len() + self.abandoned.len() >= self.next_sweep_at.max(MIN_GAMES_TO_SWEEP) {
            let mut unused = std::mem::take(&mut self.abandoned);
            let dropped = self.games.extract_if(|_, (position, _)| position.strong_count() == 0);
            unused.extend(dropped.map(|(_, (_, number))| number));
            self.next_sweep_at = 2 * self.games.len();
            self.channel.call(json!({ "call": "forget", "games": unused }))?;
        }
        self.last_number += 1;
        Ok(self.last_number)
    }
}

pub fn side_names(side_count: usize) -> Vec<&'static str> {
    Side::first(side_count).map(Side::name).collect()
}

fn address(position: &Arc<ProgramPosition>) -> usize {
    Arc::as_ptr(position).addr()
}

/// Digests are stored, so what goes into one must not change. The legal moves may be listed in any order.
fn digest(reply: &Json) -> ReplyDigest {
    let mut moves = Vec::new();
    for (side, listed) in reply["moves"].as_object().into_iter().flatten() {
        moves.extend(listed.as_array().into_iter().flatten().map(|text| (side, text.as_str())));
    }
    moves.sort_unstable();
    let rest = ["turn", "observations", "view", "views", "announcements", "result"].map(|key| &reply[key]);
    let hash = blake3::hash(&serde_json::to_vec(&(moves, rest)).unwrap_or_default());
    let bits = u64::from_le_bytes(std::array::from_fn(|index| hash.as_bytes()[index]));
    ReplyDigest::new(bits).unwrap_or(ReplyDigest::MIN)
}
