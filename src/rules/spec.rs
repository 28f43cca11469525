//! The rules of one game: compiled, scripted, or known only by their spec.

use std::fmt;
use std::sync::Arc;

use super::script::{Script, Scripted};
use super::{Compiled, GameKind, Go, Look, Mnk, Point, Side, SpecError, parameter};

/// A checked spec such as `tictactoe:size=4`, and the game that it names. Cheap to clone. Two are equal if their
/// specs are.
#[derive(Clone)]
pub enum Rules {
    Compiled(Compiled),
    Scripted(Arc<Scripted>),
    /// Rules that this build cannot play, such as a server's own script, or a stored game whose script is missing.
    Unknown(Arc<str>),
}

impl Rules {
    /// Parses a spec that may name another referee's game. A name that is not built in gives [`Self::Unknown`], and a
    /// built-in game with bad parameters is an error.
    pub fn parse_or_unknown(spec: &str) -> Result<Self, SpecError> {
        match spec.parse() {
            Err(SpecError::UnknownName { .. }) => Ok(Self::Unknown(spec.into())),
            parsed => parsed,
        }
    }

    /// Parses a spec that comes from a server or a store, and never fails. Another version of the referee has accepted
    /// the spec, and its built-in games may have parameters that ours lack. Such a spec gives [`Self::Unknown`] too.
    pub fn parse_lenient(spec: &str) -> Self {
        Self::parse_or_unknown(spec).unwrap_or_else(|_| Self::Unknown(spec.into()))
    }

    /// In canonical form: keys are in the game's order, and defaults are left out.
    pub fn spec(&self) -> &str {
        match self {
            Self::Compiled(rules) => rules.spec(),
            Self::Scripted(rules) => &rules.spec,
            Self::Unknown(spec) => spec,
        }
    }

    pub fn name(&self) -> String {
        parameter::split(self.spec()).0
    }

    /// The first call for a script runs it. Rules that are unknown, or whose script does not load, count as classic.
    pub fn kind(&self) -> GameKind {
        self.script().map_or(GameKind::CLASSIC, |script| script.kind())
    }

    /// Says what is wrong with a game of this many players, if anything is.
    pub fn check_side_count(&self, side_count: usize) -> Result<(), String> {
        let kind = self.kind();
        if kind.takes(side_count) || (matches!(self, Self::Unknown(_)) && (1..=Side::MAX).contains(&side_count)) {
            return Ok(());
        }
        Err(format!("{} is for {}, not {side_count}", self.name(), kind.describe_players()))
    }

    pub fn compiled(&self) -> Option<&Compiled> {
        if let Self::Compiled(rules) = self { Some(rules) } else { None }
    }

    pub fn script(&self) -> Option<&Arc<Script>> {
        if let Self::Scripted(rules) = self { Some(&rules.script) } else { None }
    }

    pub fn as_mnk(&self) -> Option<Mnk> {
        self.compiled()?.as_mnk()
    }

    pub fn as_go(&self) -> Option<Go> {
        self.compiled()?.as_go()
    }

    /// False for a script or a program that has the same name.
    pub fn is_chess(&self) -> bool {
        self.compiled().is_some_and(Compiled::is_chess)
    }

    /// A move in the game's notation. Runs no script, so it is empty if the rules are unknown or have not been loaded.
    pub fn example_move(&self) -> &str {
        match self {
            Self::Compiled(rules) => rules.example_move(),
            Self::Scripted(rules) => rules.script.example_move(),
            Self::Unknown(_) => "",
        }
    }

    /// The first call for a script runs it.
    pub fn look(&self) -> Look<'_> {
        match self {
            Self::Compiled(rules) => rules.look(),
            Self::Scripted(rules) => rules.script.look(),
            Self::Unknown(_) => Look::default(),
        }
    }

    /// The lines of a compiled game's board. A script gives its lines in each [`Board`](super::Board).
    pub fn drawn_lines(&self) -> Vec<(Point, Point)> {
        self.compiled().map(|rules| rules.drawn_lines()).unwrap_or_default()
    }
}

impl Default for Rules {
    fn default() -> Self {
        Self::Compiled(Compiled::default())
    }
}

impl PartialEq for Rules {
    fn eq(&self, other: &Self) -> bool {
        self.spec() == other.spec()
    }
}

impl fmt::Display for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.spec())
    }
}

impl fmt::Debug for Rules {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Built-in games, compiled and scripted, with parameters that this build refuses.
    const BAD_PARAMETERS: [&str; 4] = ["tictactoe:size=99", "gomoku:swap=true", "mnk", "kalah:seeds=9999"];

    #[test]
    fn a_built_in_game_is_never_unknown() {
        assert!(matches!(Rules::parse_or_unknown("gomoku:size=9"), Ok(Rules::Compiled(_))));
        assert!(matches!(Rules::parse_or_unknown("othello"), Ok(Rules::Scripted(_))));
        assert!(matches!(Rules::parse_lenient("gomoku:size=9"), Rules::Compiled(_)));
        assert!(matches!(Rules::parse_lenient("othello"), Rules::Scripted(_)));
    }

    #[test]
    fn an_unknown_name_keeps_its_spec() {
        let rules = Rules::parse_or_unknown("nim:heaps=4").unwrap();
        assert!(matches!(rules, Rules::Unknown(_)));
        assert_eq!(rules.spec(), "nim:heaps=4");
    }

    #[test]
    fn a_built_in_game_with_bad_parameters_is_an_error() {
        for spec in BAD_PARAMETERS {
            assert!(matches!(Rules::parse_or_unknown(spec), Err(SpecError::BadParameters { .. })), "{spec}");
        }
    }

    #[test]
    fn a_spec_from_a_store_or_a_newer_server_stays_readable() {
        for spec in BAD_PARAMETERS {
            let rules = Rules::parse_lenient(spec);
            assert!(matches!(rules, Rules::Unknown(_)), "{spec}");
            assert_eq!(rules.spec(), spec);
        }
    }
}
