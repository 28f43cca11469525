//! The sides that have yet to move in the current step, each with its own stopwatch.

use std::sync::Arc;

use smallvec::SmallVec;

use super::time::Stopwatch;
use super::{AcceptedMove, Tick};
use crate::rules::{Side, SideSet};

/// In the order of the sides. One mover needs no allocation.
#[derive(Default)]
pub(super) struct Movers(SmallVec<[Mover; 1]>);

pub(super) struct Mover {
    pub side: Side,
    /// The sequence of the event that last asked the side to move: the start of its turn, or a rejection.
    pub asked_at: u32,
    pub stopwatch: Stopwatch,
    /// Set while the script checks the side's free text. The stopwatch is stopped meanwhile.
    pub unchecked: Option<Box<UncheckedMove>>,
}

pub(super) struct UncheckedMove {
    /// What it will be if it is legal.
    pub accepted: Arc<AcceptedMove>,
    pub arrived: Tick,
    pub is_task_taken: bool,
}

impl Movers {
    pub fn add(&mut self, side: Side, asked_at: u32) {
        self.0.push(Mover { side, asked_at, stopwatch: Stopwatch::default(), unchecked: None });
    }

    pub fn remove(&mut self, side: Side) {
        self.0.retain(|mover| mover.side != side);
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn sides(&self) -> SideSet {
        self.iter().map(|mover| mover.side).collect()
    }

    pub fn get(&self, side: Side) -> Option<&Mover> {
        self.iter().find(|mover| mover.side == side)
    }

    pub fn get_mut(&mut self, side: Side) -> Option<&mut Mover> {
        self.iter_mut().find(|mover| mover.side == side)
    }

    /// Free text that the script has yet to be asked about. Each is returned only once.
    pub fn take_move_to_check(&mut self) -> Option<Arc<AcceptedMove>> {
        let mut sent = self.iter_mut().filter_map(|mover| mover.unchecked.as_mut());
        let unchecked = sent.find(|unchecked| !unchecked.is_task_taken)?;
        unchecked.is_task_taken = true;
        Some(unchecked.accepted.clone())
    }

    pub fn iter(&self) -> impl Iterator<Item = &Mover> {
        self.0.iter()
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Mover> {
        self.0.iter_mut()
    }
}
