//! One node among several that share a PostgreSQL database. See `docs/reference/cluster.md`.
//!
//! These parts last until the node is marked dead. The process then drops its whole [`Node`](super::Node), and joins
//! again with a new one. So each `Node` becomes the coordinator at most once.

mod database;
mod elections;
mod envelope;
mod heartbeats;
mod join;
mod ladder_agreement;
mod lease;
mod membership;
mod merged_feed;
mod metrics;
mod owner_lookup;
mod partition_policy;
mod peer;
mod peer_handler;
mod route_finder;
mod router;
mod stream_forwarder;
mod takeover;
#[cfg(test)]
mod tests;
mod view;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use prometheus_client::registry::Registry;
use tokio::sync::watch;

pub(super) use database::PostgresCluster;
pub use join::ClusterSettings;
pub(super) use join::JoinedCluster;
pub use peer::{PROOF_HEADER, PeerTrust};
pub use peer_handler::{PageHandler, PeerHandler};

use self::database::ClusterDatabase;
use self::elections::Elections;
use self::heartbeats::Heartbeats;
use self::join::LastStuck;
use self::membership::Membership;
use self::owner_lookup::OwnerLookup;
use self::peer::Dialer;
use self::route_finder::RouteFinder;
use self::router::ClusterRouter;
use self::stream_forwarder::StreamForwarder;
use self::takeover::Takeover;
use self::view::ClusterView;
use super::key_manager::KeyManager;
use super::router::LocalRouter;
use super::topology::{RejoinReason, Topology};
use crate::arena::{Arena, ClusterClock};
use crate::auth::StreamQuota;
use crate::ladder;
use crate::store::{ClusterMember, NodeRow};
use crate::tournament::Director;
use crate::wire::{encode, pb};

/// Time for the calls that a leaving node has taken to reach their games' new owners.
const FORWARDING_TIME: Duration = Duration::from_millis(500);

/// What ties a node to its cluster, before the node has been assembled.
pub(super) struct ClusterLink {
    pub member: ClusterMember,
    pub database: Arc<dyn ClusterDatabase>,
    pub clock: Arc<ClusterClock>,
    pub dialer: Dialer,
    pub last_stuck: LastStuck,
}

/// What a cluster adds to a node.
pub(super) struct ClusterParts {
    pub topology: Arc<Cluster>,
    pub router: Arc<ClusterRouter>,
    pub peer_handler: Arc<PeerHandler>,
}

/// The [`Topology`] of a node in a cluster. The node takes no calls until its membership has run for a moment.
pub(super) struct Cluster {
    view: Arc<ClusterView>,
    database: Arc<dyn ClusterDatabase>,
    membership: Membership,
    takeover: Takeover,
}

pub(super) fn assemble(
    link: ClusterLink,
    arena: &Arc<Arena>,
    local: Arc<LocalRouter>,
    director: &Arc<Director>,
    keys: &Arc<KeyManager>,
    streams: &Arc<StreamQuota>,
) -> ClusterParts {
    let ClusterLink { member, database, clock, dialer, last_stuck } = link;
    let view = Arc::new(ClusterView::new(member));
    let owners = Arc::new(OwnerLookup::start(database.clone(), arena.limits.max_jobs));
    let routes = Arc::new(RouteFinder { view: view.clone(), games: arena.games.clone(), owners: owners.clone() });
    let heartbeats = Arc::new(Heartbeats { view: view.clone(), arena: arena.clone(), clock: clock.clone(), owners });

    let peer_handler = Arc::new(PeerHandler {
        proof: dialer.proof,
        view: view.clone(),
        routes: routes.clone(),
        heartbeats: heartbeats.clone(),
        local: local.clone(),
        keys: keys.clone(),
    });
    let takeover = Takeover {
        view: view.clone(),
        database: database.clone(),
        arena: arena.clone(),
        bots: local.bots.clone(),
        director: director.clone(),
    };
    let membership = Membership {
        view: view.clone(),
        database: database.clone(),
        arena: arena.clone(),
        clock,
        heartbeats,
        dialer,
        last_stuck,
    };
    let forwarder =
        StreamForwarder { view: view.clone(), routes: routes.clone(), local: local.clone(), streams: streams.clone() };
    let router =
        ClusterRouter { view: view.clone(), routes, local, streams: streams.clone(), forwarder: Arc::new(forwarder) };
    let topology = Arc::new(Cluster { view, database, membership, takeover });
    ClusterParts { topology, router: Arc::new(router), peer_handler }
}

#[tonic::async_trait]
impl Topology for Cluster {
    fn watch_serving(&self) -> watch::Receiver<bool> {
        self.view.is_serving.subscribe()
    }

    fn is_coordinator(&self) -> bool {
        *self.view.acts_as_coordinator.borrow()
    }

    async fn until_coordinator(&self) {
        let _ = self.view.acts_as_coordinator.subscribe().wait_for(|&is_coordinator| is_coordinator).await;
    }

    fn nodes(&self) -> Vec<pb::NodeInfo> {
        self.view.lock().nodes.iter().map(node_info).collect()
    }

    fn unfinished_elsewhere(&self) -> usize {
        let state = self.view.lock();
        let others = state.nodes.iter().filter(|node| node.id != self.view.member.id);
        others.map(|node| node.report.games as usize).sum()
    }

    /// By changing the ladders, the operator says that the new ones are right.
    fn set_ladders(&self, ladders: &[ladder::LadderSettings]) {
        let summary = ladder_agreement::summary(ladders);
        let mut state = self.view.lock();
        if state.ladders != summary {
            state.ladders = summary;
            state.last_coordinators_ladders = None;
        }
    }

    fn register_metrics(&self, registry: &mut Registry) {
        self.view.register_metrics(registry);
    }

    async fn keep_membership(&self) -> RejoinReason {
        tokio::select! {
            reason = self.membership.run() => reason,
            reason = Elections::new(&self.view, &*self.database).run() => reason,
        }
    }

    async fn keep_taking_over(&self, released_bots: &[String]) -> Infallible {
        self.takeover.run(released_bots).await
    }

    async fn hand_over(&self) -> Duration {
        self.membership.hand_over().await;
        FORWARDING_TIME
    }

    fn abandon_games(&self) {
        self.membership.abandon_games();
    }

    async fn leave(&self) {
        self.membership.leave().await;
    }
}

fn node_info(node: &NodeRow) -> pb::NodeInfo {
    pb::NodeInfo {
        id: node.id.0.cast_unsigned(),
        address: node.address.clone(),
        version: node.version.clone(),
        start_time: Some(encode::timestamp(node.started)),
        is_coordinator: node.is_coordinator,
        is_ready: node.report.is_ready && !node.has_expired,
        games: node.report.games,
    }
}
