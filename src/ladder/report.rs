//! Builds the API's messages about a ladder.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::bot_history::{BotHistory, RatingPlotPoint, ResultTally};
use super::entry::{GameScore, RatedGame};
use super::ratings::{BotRating, VersionResults};
use super::settings::LadderSettings;
use super::state::LadderState;
use crate::game::{GameId, Micros, WallTime};
use crate::runner::{MAX_FAULTS, notices};
use crate::wire::{encode, pb};

pub struct LadderReport<'a> {
    pub settings: &'a LadderSettings,
    pub state: &'a LadderState,
}

impl LadderReport<'_> {
    pub fn summary(&self) -> pb::Ladder {
        let settings = self.settings;
        let history = &self.state.history;
        pb::Ladder {
            name: settings.name.clone(),
            rules: settings.rules.spec().into(),
            time_control: Some(encode::time_control(settings.time_control)),
            rating_period: Some(encode::duration(settings.rating_period)),
            games_played: history.games_rated,
            pairings_in_play: history.open.len() as u32,
            bots_present: self.state.matchmaker.present().len() as u32,
            is_paused: settings.is_paused || history.is_paused,
            end_time: settings.ends.map(|end| encode::timestamp(end.into())),
            has_ended: settings.has_ended(),
            has_openings: settings.has_openings(),
            standings: Vec::new(),
            notices: Vec::new(),
        }
    }

    pub fn in_full(&self) -> pb::Ladder {
        let standings = (1..).zip(self.in_order()).map(|(rank, bot)| self.standing(rank, bot)).collect();
        pb::Ladder { standings, notices: self.notices(), ..self.summary() }
    }

    pub fn ranking(&self) -> Vec<String> {
        self.in_order().into_iter().filter(|bot| self.rating(bot).is_some()).map(String::from).collect()
    }

    pub fn bot_details(&self, bot: &str) -> Option<pb::GetLadderBotResponse> {
        let (rank, _) = (1..).zip(self.in_order()).find(|&(_, other)| other == bot)?;
        let history = &self.state.history;
        let unplayed = BotHistory::default();
        let record = history.bot_history(bot).unwrap_or(&unplayed);

        let mut opponents: Vec<_> = history.tallies(record).map(opponent_record).collect();
        opponents.sort_by(|first, second| first.opponent.cmp(&second.opponent));

        let by_reason = (0..).zip(self.tally(record).losses_by_reason).filter(|&(_, losses)| losses > 0);
        let mut loss_causes: Vec<_> = by_reason.map(|(reason, losses)| pb::LossCause { reason, losses }).collect();
        loss_causes.sort_by_key(|cause| Reverse(cause.losses));

        let versions = match history.index_of(bot) {
            Some(index) => self.state.ratings.versions_of(index),
            None => &[],
        };
        let counts = |loss: &RatedGame| loss.bots.iter().all(|name| name == bot || !history.is_disqualified(name));
        let recent_losses =
            record.recent_losses.iter().filter(|loss| counts(loss)).map(|loss| self.game(loss)).collect();
        Some(pb::GetLadderBotResponse {
            standing: Some(self.standing(rank, bot)),
            history: record.plot.iter().map(rating_point).collect(),
            opponents,
            loss_causes,
            recent_losses,
            versions: versions.iter().map(version_record).collect(),
        })
    }

    /// A page with the first `count` of `results`. Each result comes with the number of its log entry.
    pub fn page<'a>(
        &self,
        mut results: impl Iterator<Item = &'a (u64, RatedGame)>,
        count: usize,
    ) -> pb::ListLadderGamesResponse {
        let mut games = Vec::new();
        let mut last_entry = None;
        for (entry, rated) in results.by_ref().take(count) {
            games.push(self.game(rated));
            last_entry = Some(entry);
        }
        let next_page_token = match last_entry {
            Some(entry) if results.next().is_some() => entry.to_string(),
            _ => String::new(),
        };
        pb::ListLadderGamesResponse { games, next_page_token }
    }

    fn rating(&self, bot: &str) -> Option<BotRating> {
        self.state.ratings.of(&self.state.history, bot, self.settings.rating_period)
    }

    fn tally(&self, record: &BotHistory) -> ResultTally {
        self.state.history.tallies(record).fold(ResultTally::default(), |sum, (_, tally)| sum.plus(tally))
    }

    /// Each bot that has played or is present: those with a rating, those with none, and then the disqualified.
    fn in_order(&self) -> Vec<&str> {
        let LadderState { history, matchmaker, .. } = self.state;
        let known = history.bots.iter().map(|record| &record.name).chain(matchmaker.present());
        let bots: BTreeSet<_> = known.map(String::as_str).collect();
        let merit = |bot| self.rating(bot).map_or(f64::NEG_INFINITY, BotRating::cautious);
        let mut keyed: Vec<_> = bots.into_iter().map(|bot| (history.is_disqualified(bot), merit(bot), bot)).collect();
        keyed.sort_by(|(a_is_out, a_merit, _), (b_is_out, b_merit, _)| {
            a_is_out.cmp(b_is_out).then(b_merit.total_cmp(a_merit))
        });
        keyed.into_iter().map(|(_, _, bot)| bot).collect()
    }

    fn standing(&self, rank: u32, bot: &str) -> pb::LadderStanding {
        let LadderState { history, ratings, matchmaker, .. } = self.state;
        let record = history.bot_history(bot);
        let tally = record.map(|record| self.tally(record)).unwrap_or_default();
        let rating = self.rating(bot).unwrap_or_default();
        let is_disqualified = history.is_disqualified(bot);
        pb::LadderStanding {
            rank: if is_disqualified { 0 } else { rank },
            bot: bot.into(),
            rating: rating.rating,
            deviation: rating.deviation,
            volatility: 0.0,
            cautious_rating: rating.cautious(),
            wins: tally.wins,
            draws: tally.draws,
            losses: tally.losses(),
            is_present: matchmaker.is_present(bot) && !is_disqualified,
            last_game_time: record.and_then(|record| record.last_game_us).map(timestamp),
            is_disqualified,
            repeats: history.index_of(bot).map_or(0, |index| ratings.repeats_of(index)) as u32,
        }
    }

    fn notices(&self) -> Vec<String> {
        let LadderState { history, ratings, .. } = self.state;
        let (repeats, games) = ratings.repeats_and_games();
        let mut all = Vec::from_iter(notices::repeats(repeats, games));
        all.extend(history.script_faults.iter().map(|(bot, &game)| notices::broken_script(bot, GameId(game))));
        if history.games_given_up > 0 {
            let count = history.games_given_up;
            all.push(format!("games that failed {MAX_FAULTS} times and were given up: {count}; the log says why"));
        }
        all
    }

    fn game(&self, rated: &RatedGame) -> pb::LadderGame {
        let history = &self.state.history;
        let [x_bot, o_bot] = rated.bots.clone();
        let [x_version, o_version] = rated.versions.each_ref().map(|version| version.as_deref().unwrap_or("").into());
        pb::LadderGame {
            number: rated.number,
            game_id: rated.game.to_string(),
            outcome: Some(outcome(rated)),
            end_time: Some(timestamp(rated.end_us)),
            is_void: history.void.contains(&rated.number),
            has_disqualified_bot: rated.bots.iter().any(|bot| history.is_disqualified(bot)),
            fingerprint: rated.fingerprint,
            x_bot,
            o_bot,
            x_version,
            o_version,
        }
    }
}

fn outcome(rated: &RatedGame) -> pb::Outcome {
    let (winner, winning_player) = match rated.scores {
        [GameScore::Win, _] => (pb::Side::X, 1),
        [_, GameScore::Win] => (pb::Side::O, 2),
        _ => (pb::Side::Unspecified, 0),
    };
    pb::Outcome {
        winner: winner.into(),
        winning_player,
        draw: rated.scores == [GameScore::Draw; 2],
        reason: pb::EndReason::from_str_name(&rated.reason).unwrap_or_default().into(),
        detail: rated.detail.clone(),
        message: rated.message.clone(),
        winning_line: Vec::new(),
        places: Vec::new(),
    }
}

fn rating_point(&RatingPlotPoint { games, time_us, rating, deviation }: &RatingPlotPoint) -> pb::RatingPoint {
    pb::RatingPoint { games, time: Some(timestamp(time_us)), rating, deviation }
}

fn opponent_record((opponent, tally): (&str, ResultTally)) -> pb::OpponentRecord {
    pb::OpponentRecord { opponent: opponent.into(), wins: tally.wins, draws: tally.draws, losses: tally.losses() }
}

fn version_record(version: &VersionResults) -> pb::VersionRecord {
    let performance = version.performance();
    pb::VersionRecord {
        version: version.name.as_deref().unwrap_or_default().into(),
        wins: version.wins,
        draws: version.draws,
        losses: version.losses,
        performance: performance.rating,
        deviation: performance.deviation,
    }
}

fn timestamp(micros: u64) -> pbjson_types::Timestamp {
    encode::timestamp(WallTime(Micros(micros)))
}
