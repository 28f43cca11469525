//! Keeps the clock fair in a cluster, where a networked player's move may be delayed by another node.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::clock::{Clock, PauseReason};
use super::heartbeat_gaps::HeartbeatGaps;
use crate::game::Game;
use crate::rules::SideSet;
use crate::store::WriterId;

pub struct ClusterClock {
    pub(in crate::arena) node: WriterId,
    clock: Arc<Clock>,
    gaps: Mutex<HeartbeatGaps>,
}

impl ClusterClock {
    pub(in crate::arena) fn new(clock: Arc<Clock>, node: WriterId, lease: Duration) -> Self {
        Self { node, clock, gaps: Mutex::new(HeartbeatGaps::new(lease)) }
    }

    /// From now on that node may be passing moves on.
    pub fn add_peer(&self, peer: WriterId) {
        self.gaps.lock().add_peer(peer, self.clock.tick());
    }

    pub fn remove_peer(&self, peer: WriterId) {
        self.gaps.lock().remove_peer(peer, self.clock.tick());
    }

    /// Returns whether this heartbeat ends a gap.
    pub fn record_heartbeat(&self, peer: WriterId) -> bool {
        let arrived = self.clock.earliest_arrival();
        self.gaps.lock().record_heartbeat(peer, arrived, self.clock.tick())
    }

    /// Pauses all games' clocks for as long as this node cannot renew its lease.
    pub fn set_lease_lapsed(&self, has_lapsed: bool) {
        self.clock.set_paused(PauseReason::LapsedLease, has_lapsed);
        self.allow_to_reconnect();
    }

    /// Call it when this node has been refusing its players' calls.
    pub(in crate::arena) fn allow_to_reconnect(&self) {
        self.gaps.lock().allow_to_reconnect(self.clock.tick());
    }

    /// Tells a game that waits for a networked player how much of the wait is not that player's fault.
    pub(in crate::arena) fn excuse_delays(&self, game: &mut Game, networked: SideSet) {
        // Heartbeats may be waiting unread, and this node's own stall must not count as a gap.
        let now = self.clock.earliest_arrival();
        let gaps = self.gaps.lock();
        game.excuse_outages(networked, |began| gaps.excused(began, now), gaps.known_until(now));
    }
}
