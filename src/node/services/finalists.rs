//! A tournament's agents, taken from the top of a ladder.

use std::sync::Arc;

use crate::error::Error;
use crate::ladder::{Ladder, Ladders};
use crate::rules::Catalogue;
use crate::tournament::Agent;
use crate::wire::pb;

pub(super) struct Finalists {
    ladder: Arc<Ladder>,
    max_agents: usize,
}

impl Finalists {
    /// `None` if the request lists its agents. A request with no rules of its own is given the ladder's. Under those
    /// rules, the ladder's number of players and its scoring are the defaults too.
    pub fn asked_for(
        request: &mut pb::CreateTournamentRequest,
        ladders: &Ladders,
        catalogue: &Catalogue,
    ) -> Result<Option<Self>, Error> {
        if request.ladder.is_empty() {
            return if request.top == 0 { Ok(None) } else { Err(Error::invalid("top", "needs a ladder")) };
        }
        if !request.agents.is_empty() {
            return Err(Error::invalid("ladder", "excludes agents; give one or the other"));
        }
        let ladder = ladders.get(&request.ladder)?;
        let settings = ladder.settings();
        if request.rules.is_empty() {
            request.rules = settings.rules.spec().into();
        }
        if catalogue.look_up(&request.rules).is_ok_and(|rules| rules.spec() == settings.rules.spec()) {
            if request.players_per_game == 0 {
                request.players_per_game = settings.players_per_game as u32;
            }
            if request.scoring() == pb::Scoring::Unspecified {
                request.set_scoring(settings.scoring());
            }
        }
        Ok(Some(Self { ladder, max_agents: if request.top == 0 { usize::MAX } else { request.top as usize } }))
    }

    /// Best first.
    pub async fn agents(self) -> Result<Vec<Agent>, Error> {
        let best = self.ladder.ranking().await?.into_iter().take(self.max_agents);
        Ok(best.map(|bot| Agent { name: bot.clone(), bot, time_control: None }).collect())
    }
}
