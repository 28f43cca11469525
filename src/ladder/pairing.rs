//! Chooses each bot's next opponent by strength, on a ladder of two with no points. Costs are in rating points.

use super::ratings::BotRating;

/// The cost of playing the last opponent again. It is half as much for the opponent before, then a third, and so on.
const REMATCH_COST: f64 = 400.0;

/// A bot accepts an opponent at once who costs at most this much more than the best that it could wait for.
const TOLERANCE: f64 = 100.0;

/// The tolerance grows by this much for each usual length of a pairing that the bot has waited.
const TOLERANCE_GROWTH: f64 = 400.0;

/// A bot that is present.
pub struct PairingCandidate {
    pub rating: BotRating,
    /// How long the bot has waited, in usual lengths of a pairing. `None` while it is playing or pausing.
    pub waited: Option<f64>,
    /// The index of each recent opponent that is present, with how many pairings ago that was, from 1.
    pub recent: Vec<(usize, u32)>,
}

/// Returns pairs of indices into `candidates`. The bot that has waited longest chooses first.
///
/// Two bots that have just played each other are often the only ones free, so a bot waits a while for a better
/// opponent.
pub fn pair(candidates: &[PairingCandidate]) -> Vec<[usize; 2]> {
    let mut free: Vec<_> = (0..).zip(candidates).filter_map(|(index, bot)| Some((index, bot.waited?))).collect();
    free.sort_by(|(_, first), (_, second)| first.total_cmp(second));
    let mut pairs = Vec::new();
    while let Some((bot, waited)) = free.pop() {
        let cost = |other: usize| cost(&candidates[bot], other, &candidates[other]);
        let least = (0..candidates.len()).filter(|&other| other != bot).map(cost).fold(f64::INFINITY, f64::min);
        let best = free.iter().map(|&(other, _)| cost(other)).enumerate().min_by(|(_, a), (_, b)| a.total_cmp(b));
        if let Some((place, cost)) = best
            && cost <= least + TOLERANCE + TOLERANCE_GROWTH * waited
        {
            let (opponent, _) = free.remove(place);
            pairs.push([bot, opponent]);
        }
    }
    pairs
}

/// A game is most informative when the ratings are close, and the opponent's is uncertain.
fn cost(bot: &PairingCandidate, index: usize, opponent: &PairingCandidate) -> f64 {
    let gap = (bot.rating.rating - opponent.rating.rating).abs();
    let meetings = bot.recent.iter().filter(|&&(recent, _)| recent == index);
    gap - opponent.rating.deviation / 2.0 + meetings.map(|&(_, ago)| REMATCH_COST / f64::from(ago)).sum::<f64>()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bot(rating: f64, waited: Option<f64>, recent: &[usize]) -> PairingCandidate {
        let rating = BotRating { rating, deviation: 60.0 };
        PairingCandidate { rating, waited, recent: recent.iter().copied().zip(1..).collect() }
    }

    #[test]
    fn close_ratings_meet_and_whoever_has_waited_longest_chooses() {
        let waits = [(1000.0, 0.1), (2000.0, 0.3), (1050.0, 0.2), (1950.0, 0.0), (1500.0, 0.05)];
        assert_eq!(pair(&waits.map(|(rating, waited)| bot(rating, Some(waited), &[]))), [[1, 3], [2, 0]]);
    }

    #[test]
    fn of_two_equally_close_the_less_certain_is_chosen() {
        let newcomer = || PairingCandidate { rating: BotRating::default(), waited: Some(0.0), recent: Vec::new() };
        let known = |waited| bot(1500.0, Some(waited), &[]);
        assert_eq!(pair(&[known(1.0), newcomer(), known(0.0)]), [[0, 1]]);
        assert_eq!(pair(&[known(1.0), known(0.0), newcomer()]), [[0, 2]]);
    }

    #[test]
    fn a_rematch_is_put_off_for_a_busy_bot_but_not_for_ever_nor_when_there_is_no_other() {
        let pairs = |waited, bots| {
            let all = [bot(1500.0, Some(waited), &[1]), bot(1500.0, Some(waited), &[0]), bot(1520.0, None, &[])];
            pair(&all[..bots]).len()
        };
        assert_eq!(pairs(0.0, 3), 0);
        assert_eq!(pairs(0.5, 3), 0);
        assert_eq!(pairs(1.0, 3), 1);
        assert_eq!(pairs(0.0, 2), 1);
        assert_eq!(pairs(9.0, 1), 0);
    }
}
