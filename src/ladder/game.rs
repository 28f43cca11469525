//! Plays one of a pairing's games through the runner, and turns its end into a log entry.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use super::entry::{LadderEntry, RatedGame};
use super::history::OpenPairing;
use super::places::{RatedPlace, RatedPlaces};
use super::settings::LadderSettings;
use crate::arena::{GameRequest, Player, ScriptFaults};
use crate::compute::Cost;
use crate::game::{CreatedBy, Origin, Outcome, Record, Setup};
use crate::rules::BySide;
use crate::rules::OpeningLine;
use crate::runner::{AttemptEnd, MAX_FAULTS, Runner, ScheduledGame, request_id};
use crate::text::{printable, quoted};
use crate::wire::encode;

/// The wait after a fault, and between retries while this node is losing its games to another.
const RETRY_DELAY: Duration = Duration::from_secs(1);

const GAME_COST: Cost = 32;

pub struct LadderGame {
    pub runner: Runner,
    pub settings: Arc<LadderSettings>,
    pub script_faults: Arc<ScriptFaults>,
    pub pairing: OpenPairing,
    /// This node has just taken the ladder over, so the bots may still be reconnecting.
    pub is_resumed: bool,
}

impl LadderGame {
    /// Returns the entry for the log. If that is a result, the caller must still set its `number`.
    pub async fn play(self) -> LadderEntry {
        let attempt = self.pairing.next;
        let fault = loop {
            match self.attempt().await {
                AttemptEnd::Counts(record) => match self.rated(&record) {
                    Some(result) => return LadderEntry::Rated(result),
                    None => break "it ended with no outcome".into(),
                },
                AttemptEnd::FirstScriptFault { player, game } => {
                    return LadderEntry::FirstScriptFault { attempt, bot: player, game: game.0 };
                }
                AttemptEnd::Replay | AttemptEnd::Postponed | AttemptEnd::Stopped => {
                    return LadderEntry::Aborted { attempt, is_faulty: false };
                }
                AttemptEnd::Fault { why, .. } => break why,
                AttemptEnd::ShuttingDown => sleep(RETRY_DELAY).await,
            }
        };
        sleep(RETRY_DELAY).await;
        if self.pairing.faults + 1 < MAX_FAULTS {
            return LadderEntry::Aborted { attempt, is_faulty: true };
        }
        let ladder = quoted(&self.settings.name);
        tracing::error!("the ladder {ladder} gives a game up after {MAX_FAULTS} tries: {}", printable(&fault));
        LadderEntry::GivenUp { attempt }
    }

    async fn attempt(&self) -> AttemptEnd {
        // The game may exist already, so a script that fails here must not cause another attempt.
        let opening = self.opening().await.unwrap_or_else(|why| {
            let ladder = quoted(&self.settings.name);
            tracing::warn!("a pairing on the ladder {ladder} goes without an opening: {}", printable(&why));
            OpeningLine::default()
        });
        self.runner.arena.bulk_work.budget().spend(GAME_COST + opening.moves.len() / 2).await;
        let game = ScheduledGame {
            request: self.request(opening),
            may_exist: true,
            script_faults: &self.script_faults,
            stop: &CancellationToken::new(),
        };
        self.runner.play(game, |_| std::future::pending()).await
    }

    /// The same for all of the pairing's games.
    async fn opening(&self) -> Result<OpeningLine, String> {
        let index = self.pairing.next.pairing.as_u128() as u32;
        let settings = self.settings.clone();
        let side_count = self.pairing.bots.side_count();
        let draw = move || settings.openings.get(&settings.rules, side_count, index, LadderSettings::opening_rng);
        let drawn = match self.settings.openings.threads(&self.settings.rules) {
            Some(threads) => threads.run(move || Ok(draw())).await.map_err(|error| error.to_string())?,
            None => draw(),
        };
        drawn.map_err(|error| error.to_string())
    }

    fn request(&self, opening: OpeningLine) -> GameRequest {
        let settings = &self.settings;
        let limits = &self.runner.arena.limits;
        let attempt = self.pairing.next;
        let join_timeout = if self.is_resumed {
            let with_grace = settings.join_timeout.unwrap_or(limits.bot_join_timeout) + limits.resume_grace;
            Some(with_grace.min(limits.max_duration))
        } else {
            settings.join_timeout
        };
        GameRequest {
            idempotency_key: Some(request_id(attempt.pairing, &[attempt.rotation], attempt.number)),
            rules: settings.rules.clone(),
            players: self.pairing.seats().map(|name| Player { bot: Some(name.into()), ..Player::default() }).collect(),
            time_control: settings.time_control,
            join_timeout,
            opening,
            // Bots can remember, so each attempt gets fresh draws, which nothing that they can read predicts.
            seed: None,
            deal: None,
            origin: Origin::boxed(Some(CreatedBy::Ladder(settings.name.clone())), None),
            ..GameRequest::default()
        }
    }

    fn rated(&self, record: &Record) -> Option<RatedGame> {
        let finish = record.finish()?;
        let outcome = &finish.outcome;
        let places = places_in(&record.setup, outcome);
        let scores = places.scores();
        let do_scores_tell_all = places.sides.side_count() == 2 && !places.is_for_points;
        Some(RatedGame {
            attempt: self.pairing.next,
            number: 0,
            game: record.setup.id.0,
            bots: self.pairing.seats().map(Into::into).collect(),
            scores,
            places: (!do_scores_tell_all).then(|| Arc::new(places)),
            reason: encode::end_reason(outcome.reason).as_str_name().into(),
            detail: outcome.detail.to_string(),
            message: outcome.message.clone(),
            end_us: record.end_time()?.0.0,
            fingerprint: record.fingerprint(),
            versions: finish.versions.clone(),
        })
    }
}

fn places_in(setup: &Setup, outcome: &Outcome) -> RatedPlaces {
    let fewest_points = setup.terms().point_range.map(|range| range.min);
    let sides: BySide<_> = match &outcome.places {
        Some(places) => places.iter().map(RatedPlace::from).collect(),
        // With no result, every bot was at fault, so each has forfeited.
        None => BySide::from_fn(setup.entrants.side_count(), |_| RatedPlace {
            rank: 2,
            points: fewest_points,
            forfeit: Some(encode::end_reason(outcome.reason).into()),
        }),
    };
    let is_cut_short = sides.iter().any(|place| place.points.is_none());
    let is_for_points = setup.kind().gives_points;
    let is_walkover = is_for_points && outcome.is_walkover();
    RatedPlaces {
        sides,
        is_for_points,
        walkover_penalties: is_walkover.then(|| setup.sides().map(|side| outcome.walkover_penalty(side)).collect()),
        cut_short_points: fewest_points.filter(|_| is_cut_short),
    }
}
