//! A Bradley–Terry fit, in which a draw is half a win.

use super::{ELO_PER_LOGIT, Z_95, expected_score};

/// The deviation of a normal prior on each rating. It is wide enough to matter only where the games
/// set no bound: for a player who won or lost them all, or between groups that never met.
const PRIOR_ELO: f64 = 600.0;

const MAX_STEPS: usize = 50;
const MAX_STEP_ELO: f64 = 200.0;
const TOLERANCE_ELO: f64 = 1e-3;

/// The games between two players, from the first one's view.
#[derive(Clone, Copy, Debug)]
pub struct Meeting {
    pub players: [usize; 2],
    pub wins: u64,
    pub draws: u64,
    pub losses: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rating {
    pub elo: f64,
    /// Half the width of its 95% interval.
    pub margin: f64,
}

impl Meeting {
    fn games(&self) -> f64 {
        (self.wins + self.draws + self.losses) as f64
    }
}

/// The ratings average 0. A player with no games has none. The margins treat every game as won or
/// lost, so with many draws they err on the wide side.
pub fn ratings(players: usize, meetings: &[Meeting]) -> Vec<Option<Rating>> {
    let mut elos = vec![0.0; players];
    let mut covariance = Vec::new();
    // Newton's method, with its steps kept short while it is far from the answer.
    for _ in 0..MAX_STEPS {
        let (slope, curvature) = derivatives(&elos, meetings);
        covariance = invert(curvature);
        let steps: Vec<f64> = covariance.iter().map(|row| row.iter().zip(&slope).map(|(a, b)| a * b).sum()).collect();
        let longest = steps.iter().fold(0.0, |longest: f64, step| longest.max(step.abs()));
        elos.iter_mut().zip(steps).for_each(|(elo, step)| *elo += step * (MAX_STEP_ELO / longest).min(1.0));
        if longest < TOLERANCE_ELO {
            break;
        }
    }
    let mut has_played = vec![false; players];
    meetings
        .iter()
        .filter(|meeting| meeting.games() > 0.0)
        .flat_map(|meeting| meeting.players)
        .for_each(|player| has_played[player] = true);
    // The games say nothing of the average, which keeps the prior's variance. Centring removes it.
    let shared = PRIOR_ELO.powi(2) / has_played.iter().filter(|&&has_played| has_played).count().max(1) as f64;
    let rating = |player: usize| Rating {
        elo: elos[player],
        margin: Z_95 * (covariance[player][player] - shared).max(0.0).sqrt(),
    };
    (0..players).map(|player| has_played[player].then(|| rating(player))).collect()
}

/// The gradient of the log-posterior, and its negated second derivatives.
fn derivatives(elos: &[f64], meetings: &[Meeting]) -> (Vec<f64>, Vec<Vec<f64>>) {
    let precision = PRIOR_ELO.powi(-2);
    let mut slope: Vec<_> = elos.iter().map(|elo| -elo * precision).collect();
    let mut curvature = vec![vec![0.0; elos.len()]; elos.len()];
    curvature.iter_mut().enumerate().for_each(|(player, row)| row[player] = precision);
    for meeting in meetings {
        let [a, b] = meeting.players;
        let expected = expected_score(elos[a] - elos[b]);
        let surprise = (meeting.wins as f64 + meeting.draws as f64 / 2.0 - meeting.games() * expected) / ELO_PER_LOGIT;
        let information = meeting.games() * expected * (1.0 - expected) / ELO_PER_LOGIT.powi(2);
        for (player, other, sign) in [(a, b, 1.0), (b, a, -1.0)] {
            slope[player] += sign * surprise;
            curvature[player][player] += information;
            curvature[player][other] -= information;
        }
    }
    (slope, curvature)
}

/// Gauss–Jordan, in place. The matrix is positive definite, so it needs no pivoting.
fn invert(mut matrix: Vec<Vec<f64>>) -> Vec<Vec<f64>> {
    for index in 0..matrix.len() {
        let mut pivot_row = std::mem::take(&mut matrix[index]);
        let pivot = std::mem::replace(&mut pivot_row[index], 1.0);
        pivot_row.iter_mut().for_each(|entry| *entry /= pivot);
        for row in matrix.iter_mut().filter(|row| !row.is_empty()) {
            let factor = std::mem::take(&mut row[index]);
            row.iter_mut().zip(&pivot_row).for_each(|(entry, pivot_entry)| *entry -= factor * pivot_entry);
        }
        matrix[index] = pivot_row;
    }
    matrix
}

#[cfg(test)]
mod tests {
    use super::super::uniform;
    use super::*;
    use crate::random::Rng;

    const STRENGTHS: [f64; 6] = [40.0, -250.0, -90.0, 0.0, 100.0, 200.0];

    fn simulate(rng: &mut Rng, games: u64, is_gauntlet: bool) -> Vec<Meeting> {
        let pairings =
            (0..STRENGTHS.len()).flat_map(|b| (0..b).map(move |a| [a, b])).filter(|[a, _]| !is_gauntlet || *a == 0);
        let meet = |players: [usize; 2]| {
            let wins = (0..games)
                .filter(|_| uniform(rng) < expected_score(STRENGTHS[players[0]] - STRENGTHS[players[1]]))
                .count() as u64;
            Meeting { players, wins, draws: 0, losses: games - wins }
        };
        pairings.map(meet).collect()
    }

    #[test]
    fn known_strengths_are_recovered_and_lie_within_the_margins_nineteen_times_in_twenty() {
        let mut rng = Rng::new(1, 0);
        for is_gauntlet in [false, true] {
            let fitted = ratings(6, &simulate(&mut rng, 20_000, is_gauntlet));
            assert!(
                fitted.iter().zip(STRENGTHS).all(|(rating, truth)| (rating.unwrap().elo - truth).abs() < 8.0),
                "{fitted:?}"
            );

            let mut covered = || {
                ratings(6, &simulate(&mut rng, 40, is_gauntlet))
                    .iter()
                    .flatten()
                    .zip(STRENGTHS)
                    .filter(|(rating, truth)| (rating.elo - truth).abs() < rating.margin)
                    .count()
            };
            let share = (0..300).map(|_| covered()).sum::<usize>() as f64 / 1800.0;
            assert!((0.93..0.975).contains(&share), "{share}");
        }
    }

    #[test]
    fn an_unbeaten_player_and_groups_that_never_met_get_finite_ratings_with_wide_margins() {
        let meetings = [
            Meeting { players: [0, 1], wins: 50, draws: 0, losses: 0 },
            Meeting { players: [2, 3], wins: 0, draws: 50, losses: 0 },
        ];
        let fitted = ratings(5, &meetings);
        assert_eq!(fitted[4], None);
        assert!(
            fitted.iter().flatten().all(|rating| rating.elo.abs() < 600.0 && (300.0..1200.0).contains(&rating.margin)),
            "{fitted:?}"
        );
        assert!(
            fitted[0].unwrap().elo > 300.0
                && fitted.iter().flatten().map(|rating| rating.elo).sum::<f64>().abs() < 0.01
        );
    }
}
