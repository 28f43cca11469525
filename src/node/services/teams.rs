//! What a team may ask of a game, and teams whose bots have yet to connect.

use std::sync::Arc;

use crate::arena::{GameRequest, Roster};
use crate::auth::Caller;
use crate::bots::connected::{ConnectedBots, NameCredential};
use crate::error::Error;
use crate::game::{CreatedBy, Origin, TraceParent};
use crate::node::key_manager::KeyManager;
use crate::text::quoted;

pub struct TeamBots {
    pub(in crate::node) keys: Arc<KeyManager>,
    pub(in crate::node) roster: Arc<Roster>,
    pub(in crate::node) connected_bots: Arc<ConnectedBots>,
}

impl TeamBots {
    /// Registers a bot for each of `names` that is a team's, so that games can name it before it has ever connected.
    pub(super) async fn reserve(&self, mut names: Vec<&str>) -> Result<(), Error> {
        let keyring = &self.keys.keyring;
        names.retain(|name| !self.roster.has(name));
        if !keyring.is_open() && names.iter().any(|name| keyring.team(name).is_none()) {
            self.keys.sync_with_other_nodes().await;
        }
        for name in names {
            if let Some(scope) = keyring.team(name) {
                self.connected_bots.reserve(name, NameCredential::Key(scope, &[])).await?;
            }
        }
        Ok(())
    }
}

/// Records where a game came from, makes it count against its caller's limits, and refuses what a team may not ask.
pub(super) fn apply_caller(
    request: &mut GameRequest,
    caller: &Caller,
    trace: Option<TraceParent>,
) -> Result<(), Error> {
    request.key_limit = caller.account().and_then(|account| account.limits.max_games);
    request.shares = caller.shares().cloned();
    let mut created_by = None;
    if let Some(team) = caller.team() {
        check_challenge(request, team)?;
        created_by = Some(CreatedBy::Challenge(team.into()));
    } else if let Some(holder) = caller.holder()
        && request.key_limit.is_some()
    {
        created_by = Some(CreatedBy::Key(holder.terms.name.clone()));
    }
    request.origin = Origin::boxed(created_by, trace);
    Ok(())
}

fn check_challenge(request: &GameRequest, team: &str) -> Result<(), Error> {
    let bots: Vec<_> = request.players.iter().map(|player| player.bot.as_deref()).collect();
    if bots.contains(&None) || !bots.contains(&Some(team)) {
        let advice = "`referee bots` and ListBots give the names of those that have connected";
        return Err(Error::RoleNotAllowed(format!(
            "a team's game must be between its own bot, {}, and another of the server's; {advice}",
            quoted(team)
        )));
    }
    // Labels and names could pass a game off as another's, and a seed predicts the built-in bots.
    let forbidden = if !request.labels.is_empty() {
        "labels"
    } else if request.players.iter().any(|player| !player.name.is_empty()) {
        "players' names"
    } else if request.seed.is_some() {
        "a seed"
    } else {
        return Ok(());
    };
    Err(Error::RoleNotAllowed(format!("a team may not set {forbidden}")))
}
