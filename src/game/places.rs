//! Ranks the sides at the end of a game.

use super::{Departure, EndReason};
use crate::rules::script::{GameTerms, PointRange};
use crate::rules::{BySide, Ending, Side, Verdict};

/// How one side did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Place {
    /// From 1, which is best. Sides may share a rank. A side that forfeits never has rank 1.
    pub rank: u8,
    /// `None` in a game that gives no points, or that was cut short by `max_plies`.
    pub points: Option<f64>,
    /// Why the side forfeited, if it did.
    pub forfeit: Option<EndReason>,
}

/// For a game that the rules have ended.
pub(super) fn by_rules(terms: &GameTerms, verdict: &Verdict, departures: &[&Departure]) -> BySide<Place> {
    let merit = |side: Side| match &verdict.points {
        Some(points) => points[side],
        None => f64::from(verdict.ending == Ending::Win(side)),
    };
    // The script may have given a leaver anything, so that is only an upper limit.
    let fewest = verdict.points.iter().flat_map(BySide::iter).copied();
    let leavers_points = fewest.chain(terms.point_range.map(|range| range.min)).reduce(f64::min);
    let stayers_points = |side| verdict.points.as_ref().map(|points| points[side]);
    rank(terms.side_count, departures, merit, stayers_points, leavers_points)
}

/// For a game that forfeits have ended. Those who stay share first place, and get the most points there are.
pub(super) fn by_forfeits(terms: &GameTerms, departures: &[&Departure]) -> BySide<Place> {
    let most = terms.point_range.map(|PointRange { max, .. }| max);
    let fewest = terms.point_range.map(|PointRange { min, .. }| min);
    rank(terms.side_count, departures, |_| 0.0, |_| most, fewest)
}

/// Those who stay are ranked by `merit`. Below them, a later leaver ranks above an earlier one.
fn rank(
    side_count: usize,
    departures: &[&Departure],
    merit: impl Fn(Side) -> f64,
    stayers_points: impl Fn(Side) -> Option<f64>,
    leavers_points: Option<f64>,
) -> BySide<Place> {
    let departure_of = |side| departures.iter().find(|departure| departure.side == side);
    let stayers = Side::first(side_count).filter(|&side| departure_of(side).is_none());
    BySide::from_fn(side_count, |side| match departure_of(side) {
        None => {
            let better = stayers.clone().filter(|&other| merit(other) > merit(side)).count();
            Place { rank: 1 + better as u8, points: stayers_points(side), forfeit: None }
        }
        Some(departure) => {
            let later = departures.iter().filter(|other| other.when > departure.when).count();
            let better = stayers.clone().count() + later;
            Place { rank: 1 + better.max(1) as u8, points: leavers_points, forfeit: Some(departure.reason) }
        }
    })
}
