//! How a game ended, and the message that explains why.

use std::borrow::Cow;

use super::{Departure, EndReason, Place, PlayerFailure, Setup, places};
use crate::rules::{BySide, Point, Side, SideSet, Verdict};
use crate::text::{self, printable};

/// How each side did in a game, and why it ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// `None` for a game with no result.
    pub places: Option<BySide<Place>>,
    /// If forfeits ended the game, this is the reason for the last of them.
    pub reason: EndReason,
    /// A stable code that narrows `reason`.
    pub detail: Cow<'static, str>,
    /// For people. Holds no control characters.
    pub message: String,
    pub winning_line: Vec<String>,
    /// The cause, if the game could not be run at all. Where one person runs both bots, it is
    /// reported as an error instead of a result. It is not stored.
    pub run_error: Option<Box<str>>,
}

/// The detail of a game that was aborted for a fault in its script.
pub const RULES_ERROR: &str = "rules_error";

/// The detail of a game that its organizer aborted.
pub const BY_ORGANIZER: &str = "organizer";

/// The detail of a game that was aborted because the referee stopped.
pub const SHUTDOWN: &str = "shutdown";

/// The details of a game that could not be run at all.
pub mod run_error {
    pub const CANNOT_START: &str = "cannot_start";
    pub const NO_RESOURCES: &str = "resources";
    /// A bug in a bot's driver.
    pub const LOST_DRIVER: &str = "internal";

    pub(super) const ALL: [&str; 3] = [CANNOT_START, NO_RESOURCES, LOST_DRIVER];
}

impl Outcome {
    /// Whether the game fills a tournament's slot. An aborted game is played again.
    pub fn counts(&self) -> bool {
        self.reason != EndReason::Aborted
    }

    /// Checks the reason too, since a script may give any detail to a game that it ends itself.
    pub fn is_rules_error(&self) -> bool {
        self.reason == EndReason::Aborted && self.detail == RULES_ERROR
    }

    /// `None` for a game with no result.
    pub fn place_of(&self, side: Side) -> Option<&Place> {
        self.places.as_ref()?.get(side)
    }

    /// The side that alone has rank 1.
    pub fn winner(&self) -> Option<Side> {
        let first = first_places(self.places.as_ref()?);
        if first.len() == 1 { first.first() } else { None }
    }

    /// Whether all of several sides have rank 1.
    pub fn is_draw(&self) -> bool {
        self.places.as_ref().is_some_and(|places| places.side_count() > 1 && places.iter().all(|place| place.rank == 1))
    }

    /// Whether the side to move ran out of time against an opponent that could not have won.
    pub fn is_drawn_on_time(&self) -> bool {
        self.reason == EndReason::Timeout && self.is_draw()
    }

    /// Why `side` forfeited, if it did.
    pub fn forfeit_of(&self, side: Side) -> Option<EndReason> {
        self.place_of(side)?.forfeit
    }

    /// Whether forfeits ended a game of three or more.
    pub fn is_walkover(&self) -> bool {
        self.reason != EndReason::Rules && self.places.as_ref().is_some_and(|places| places.side_count() > 2)
    }

    /// What `side` loses in standings by points, beyond its forfeit, for having made the game a walkover. It is the
    /// rules' whole range, so that ending a game never costs a rival more than it costs the side itself.
    pub fn walkover_penalty(&self, side: Side) -> f64 {
        let Some(places) = self.places.as_ref().filter(|_| self.is_walkover()) else { return 0.0 };
        let last_to_leave = places.iter().filter(|place| place.forfeit.is_some()).map(|place| place.rank).min();
        let most = places.iter().filter_map(|place| place.points).reduce(f64::max);
        match (most, places[side].points) {
            (Some(most), Some(own)) if Some(places[side].rank) == last_to_leave => most - own,
            _ => 0.0,
        }
    }

    pub(super) fn by_rules(setup: &Setup, verdict: Verdict, departures: &[&Departure]) -> Self {
        let places = places::by_rules(setup.terms(), &verdict, departures);
        let mut message = format!("{}: {}", headline(setup, &places), verdict.why);
        if verdict.points.is_some() && places.side_count() > 1 {
            let each =
                places.entries().filter_map(|(side, place)| Some(format!("{side} {}", text::points(place.points?))));
            message += &format!(" (points: {})", each.collect::<Vec<_>>().join(", "));
        }
        for departure in departures {
            message += &format!("; {}", departure.cause);
        }
        Self {
            places: Some(places),
            winning_line: verdict.line.into_iter().map(Point::name).collect(),
            reason: EndReason::Rules,
            detail: verdict.detail,
            message,
            run_error: None,
        }
    }

    /// `last` is the forfeit that ended the game.
    pub(super) fn by_forfeits(setup: &Setup, earlier: &[&Departure], last: &Departure) -> Self {
        let departures = [earlier, &[last]].concat();
        let places = places::by_forfeits(setup.terms(), &departures);
        let causes: Vec<_> = departures.iter().map(|departure| &*departure.cause).collect();
        let message = format!("{}: {}", headline(setup, &places), causes.join("; "));
        Self { places: Some(places), ..Self::new(last.reason, last.detail.clone(), message, &last.cause) }
    }

    /// For a game of two in which `late` ran out of time, but its opponent could never have won.
    pub(super) fn drawn_on_time(setup: &Setup, late: Side, timeout: &PlayerFailure) -> Self {
        let places = [Place { rank: 1, points: None, forfeit: None }; 2].into();
        let message = format!(
            "a draw, since {} has too little left to win: {} {}",
            setup.who(!late),
            setup.who(late),
            timeout.why
        );
        Self { places: Some(places), ..Self::new(EndReason::Timeout, timeout.detail.into(), message, "") }
    }

    /// For a game in which every side failed before the start. `first` gives the reason.
    pub(super) fn no_result(first: &Departure, others: &[Departure]) -> Self {
        let cause = others.iter().fold(first.cause.clone(), |all, other| format!("{all}, and {}", other.cause));
        Self::new(first.reason, first.detail.clone(), format!("no result: {cause}"), &cause)
    }

    /// `why` may be untrusted text.
    pub(super) fn aborted(detail: &'static str, why: &str) -> Self {
        let why = printable(why);
        let message = format!("aborted: {why}");
        let cause: &str = if detail == run_error::CANNOT_START { &why } else { &message };
        Self::new(EndReason::Aborted, detail.into(), message.clone(), cause)
    }

    fn new(reason: EndReason, detail: Cow<'static, str>, message: String, cause: &str) -> Self {
        let run_error = run_error::ALL.contains(&&*detail).then(|| cause.into());
        Self { places: None, reason, detail, message, winning_line: Vec::new(), run_error }
    }
}

fn first_places(places: &BySide<Place>) -> SideSet {
    places.entries().filter(|(_, place)| place.rank == 1).map(|(side, _)| side).collect()
}

/// Such as "alice (X) wins".
fn headline(setup: &Setup, places: &BySide<Place>) -> String {
    let first = first_places(places);
    let names = text::listed(first.iter().map(|side| setup.who(side)));
    match (first.len(), places.side_count(), places[Side::X].points) {
        (1, 1, Some(points)) => format!("{names} scores {}", text::points(points)),
        (1, _, _) => format!("{names} wins"),
        (0, 1, _) => "a loss".into(),
        (0, 2, _) => "both lose".into(),
        (0, _, _) => "nobody wins".into(),
        (count, side_count, _) if count == side_count => "a draw".into(),
        _ => format!("{names} share first place"),
    }
}
