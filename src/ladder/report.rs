//! Builds the API's messages about a ladder.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use super::bot_history::{BotHistory, RatingPlotPoint, ResultTally};
use super::entry::RatedGame;
use super::places::{GameScore, RatedPlace};
use super::points::BotPoints;
use super::ratings::{BotRating, MEAN_RATING};
use super::settings::LadderSettings;
use super::state::LadderState;
use super::table_tally::TableTally;
use super::versions::VersionResults;
use crate::game::{GameId, Micros, WallTime};
use crate::rules::{BySide, Side};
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
            players_per_game: settings.players_per_game as u32,
            scoring: self.settings.scoring().into(),
            lowest_points: self.state.ratings.points.lowest,
            standings: Vec::new(),
            notices: Vec::new(),
        }
    }

    pub fn in_full(&self) -> pb::Ladder {
        let standings = (1..).zip(self.in_order()).map(|(rank, bot)| self.standing(rank, bot)).collect();
        pb::Ladder { standings, notices: self.notices(), ..self.summary() }
    }

    pub fn ranking(&self) -> Vec<String> {
        self.in_order().into_iter().filter(|bot| self.merit(bot).is_some()).map(String::from).collect()
    }

    pub fn bot_details(&self, bot: &str) -> Option<pb::GetLadderBotResponse> {
        let (rank, _) = (1..).zip(self.in_order()).find(|&(_, other)| other == bot)?;
        let history = &self.state.history;
        let unplayed = BotHistory::default();
        let record = history.bot_history(bot).unwrap_or(&unplayed);

        let mut opponents: Vec<_> = self.opponents(bot).map(opponent_record).collect();
        opponents.sort_by(|first, second| first.opponent.cmp(&second.opponent));

        let by_reason = (0..).zip(self.tally(bot).losses_by_reason).filter(|&(_, losses)| losses > 0);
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
            versions: versions.iter().map(|version| self.version_record(version)).collect(),
            players_per_game: self.settings.players_per_game as u32,
            scoring: self.settings.scoring().into(),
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

    fn points(&self, bot: &str) -> Option<BotPoints> {
        self.state.ratings.points_of(&self.state.history, bot, self.settings.rating_period)
    }

    /// What the bot is ranked by: whether it has played enough, and then its score. `None` if it has no score.
    fn merit(&self, bot: &str) -> Option<(bool, f64)> {
        if !self.settings.ranks_by_points {
            return self.rating(bot).map(|rating| (true, rating.cautious()));
        }
        match self.points(bot) {
            Some(points) => Some((!points.is_provisional, points.cautious)),
            None => {
                let index = self.state.history.index_of(bot)?;
                self.state.ratings.points.merit_of_walkovers(index)
            }
        }
    }

    /// `None` on a ladder of two, whose history has running counts instead.
    fn table_tally(&self, bot: &str) -> Option<&TableTally> {
        let tally = self.state.ratings.table_tallies.get(self.state.history.index_of(bot)?);
        tally.filter(|_| self.settings.players_per_game != 2)
    }

    /// The bot's tally against each opponent who is not disqualified.
    fn opponents(&self, bot: &str) -> impl Iterator<Item = (&str, ResultTally)> {
        let history = &self.state.history;
        let by_opponent = match self.table_tally(bot) {
            Some(tally) => Some(&tally.opponents),
            None => history.bot_history(bot).map(|record| &record.opponents),
        };
        let all = by_opponent.into_iter().flatten().map(|(&opponent, &tally)| (&history.bots[opponent], tally));
        all.filter(|(opponent, tally)| !opponent.is_disqualified && tally.games() > 0)
            .map(|(opponent, tally)| (opponent.name.as_str(), tally))
    }

    fn tally(&self, bot: &str) -> ResultTally {
        match self.table_tally(bot) {
            Some(tally) => tally.games,
            None => self.opponents(bot).fold(ResultTally::default(), |sum, (_, tally)| sum.plus(tally)),
        }
    }

    /// Each bot that has played or is present: those with a score, those with none, and then the disqualified.
    fn in_order(&self) -> Vec<&str> {
        let LadderState { history, matchmaker, .. } = self.state;
        let known = history.bots.iter().map(|record| &record.name).chain(matchmaker.present());
        let bots: BTreeSet<_> = known.map(String::as_str).collect();
        let merit = |bot| self.merit(bot).unwrap_or((false, f64::NEG_INFINITY));
        let mut keyed: Vec<_> = bots.into_iter().map(|bot| (history.is_disqualified(bot), merit(bot), bot)).collect();
        keyed.sort_by(|(a_is_out, (a_has_enough, a_score), _), (b_is_out, (b_has_enough, b_score), _)| {
            a_is_out.cmp(b_is_out).then(b_has_enough.cmp(a_has_enough)).then(b_score.total_cmp(a_score))
        });
        keyed.into_iter().map(|(_, _, bot)| bot).collect()
    }

    fn standing(&self, rank: u32, bot: &str) -> pb::LadderStanding {
        let LadderState { history, ratings, matchmaker, .. } = self.state;
        let record = history.bot_history(bot);
        let tally = self.tally(bot);
        let rating = self.rating(bot).unwrap_or_default();
        let points = self.points(bot);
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
            mean_points: points.map(|points| points.mean),
            mean_points_margin: points.map(|points| points.margin),
            cautious_points: points.map(|points| points.cautious),
            is_provisional: self.merit(bot).is_some_and(|(has_played_enough, _)| !has_played_enough),
        }
    }

    fn notices(&self) -> Vec<String> {
        let LadderState { history, ratings, matchmaker, .. } = self.state;
        let mut all = Vec::from_iter(notices::repeats(ratings.repeats, ratings.games));
        if self.settings.ranks_by_points {
            all.extend(notices::cut_short(ratings.points.cut_short));
            all.extend(notices::walkovers(ratings.points.walkovers));
        }
        let needed = self.settings.players_per_game;
        let present = matchmaker.present().len();
        if needed > 2 && present < needed && !self.settings.has_ended() {
            all.push(format!("a game needs {needed} bots, and the ladder has {present} present"));
        }
        all.extend(history.script_faults.iter().map(|(bot, &game)| notices::broken_script(bot, GameId(game))));
        if history.games_given_up > 0 {
            let count = history.games_given_up;
            all.push(format!("games that failed {MAX_FAULTS} times and were given up: {count}; the log says why"));
        }
        all
    }

    fn game(&self, rated: &RatedGame) -> pb::LadderGame {
        let history = &self.state.history;
        let mut bots = rated.bots.iter().cloned();
        let mut versions = rated.versions.iter().map(|version| version.as_deref().unwrap_or("").to_owned());
        pb::LadderGame {
            number: rated.number,
            game_id: rated.game.to_string(),
            outcome: Some(outcome(rated)),
            end_time: Some(timestamp(rated.end_us)),
            is_void: history.void.contains(&rated.number),
            has_disqualified_bot: rated.bots.iter().any(|bot| history.is_disqualified(bot)),
            fingerprint: rated.fingerprint,
            x_bot: bots.next().unwrap_or_default(),
            o_bot: bots.next().unwrap_or_default(),
            more_bots: bots.collect(),
            x_version: versions.next().unwrap_or_default(),
            o_version: versions.next().unwrap_or_default(),
            more_versions: versions.collect(),
        }
    }

    fn version_record(&self, version: &VersionResults) -> pb::VersionRecord {
        let has_opponents = self.settings.players_per_game > 1;
        let performance = has_opponents.then(|| version.performance());
        let points = Some(&version.points).filter(|points| points.games > 0);
        pb::VersionRecord {
            version: version.name.as_deref().unwrap_or_default().into(),
            wins: version.wins,
            draws: version.draws,
            losses: version.losses,
            performance: performance.map_or(0.0, |performance| MEAN_RATING + performance.rating),
            deviation: performance.map_or(0.0, |performance| performance.deviation),
            mean_points: points.map(|points| points.mean),
            mean_points_margin: points.map(|points| self.state.ratings.points.margin(points)),
        }
    }
}

fn outcome(rated: &RatedGame) -> pb::Outcome {
    let reason = pb::EndReason::from_str_name(&rated.reason).unwrap_or_default();
    let winner = rated.scores.entries().find(|&(_, &score)| score == GameScore::Win).map(|(side, _)| side);
    let places = match &rated.places {
        Some(places) => places.sides.clone(),
        None => places_from_scores(&rated.scores, reason),
    };
    pb::Outcome {
        winner: winner.map_or(pb::Side::Unspecified.into(), encode::side),
        winning_player: winner.map_or(0, |side| side.index() as u32 + 1),
        draw: rated.scores.iter().all(|&score| score == GameScore::Draw),
        reason: reason.into(),
        detail: rated.detail.clone(),
        message: rated.message.clone(),
        winning_line: Vec::new(),
        places: places.entries().map(place).collect(),
    }
}

/// In a game of two, a loss for any reason but the rules is a forfeit.
fn places_from_scores(scores: &BySide<GameScore>, reason: pb::EndReason) -> BySide<RatedPlace> {
    let forfeit = (reason != pb::EndReason::Rules).then_some(reason.into());
    scores.map(|score| match score {
        GameScore::Win | GameScore::Draw => RatedPlace { rank: 1, points: None, forfeit: None },
        GameScore::Loss => RatedPlace { rank: 2, points: None, forfeit },
    })
}

fn place((side, place): (Side, &RatedPlace)) -> pb::Place {
    let forfeit = place.forfeit.unwrap_or_default();
    pb::Place { side: encode::side(side), rank: place.rank.into(), points: place.points, forfeit }
}

fn rating_point(&RatingPlotPoint { games, time_us, rating, deviation, points }: &RatingPlotPoint) -> pb::RatingPoint {
    pb::RatingPoint {
        games,
        time: Some(timestamp(time_us)),
        rating,
        deviation,
        mean_points: points.map(|[mean, _]| mean),
        mean_points_margin: points.map(|[_, margin]| margin),
    }
}

fn opponent_record((opponent, tally): (&str, ResultTally)) -> pb::OpponentRecord {
    pb::OpponentRecord { opponent: opponent.into(), wins: tally.wins, draws: tally.draws, losses: tally.losses() }
}

fn timestamp(micros: u64) -> pbjson_types::Timestamp {
    encode::timestamp(WallTime(Micros(micros)))
}
