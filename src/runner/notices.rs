//! Warnings that are shown with the standings of a ladder or a tournament.

use super::Openings;
use crate::game::GameId;
use crate::rules::Rules;
use crate::stats::are_many_repeats;
use crate::text::quoted;

/// `None` unless many of the games are repeats.
pub fn repeats(repeats: u64, games: u64) -> Option<String> {
    are_many_repeats(repeats, games).then(|| describe_repeats(repeats, games, "openings would vary the games"))
}

/// Like [`repeats`], for rules that may take no openings. May run a script.
pub fn repeats_under(rules: &Rules, repeated: u64, games: u64) -> Option<String> {
    if are_many_repeats(repeated, games) && Openings::why_refused(rules).is_some() {
        return Some(describe_repeats(repeated, games, "only the bots can vary the games"));
    }
    repeats(repeated, games)
}

fn describe_repeats(repeats: u64, games: u64, remedy: &str) -> String {
    let effect = "they count as results, but do not narrow the margins of error";
    format!("{repeats} of {games} games repeat an earlier one move for move: {effect}; {remedy}")
}

/// For standings by points. `None` if `count` is 0.
pub fn cut_short(count: u32) -> Option<String> {
    let effect = "each counts as the lowest points for all its players, so the script should end such games itself";
    (count > 0).then(|| format!("games that reached max_plies: {count}; {effect}"))
}

/// For standings by points. `None` if `count` is 0.
pub fn walkovers(count: u32) -> Option<String> {
    let effect = "they are left out of the means of those who stayed, and whoever forfeited last gets the lowest \
                  points less the rules' whole range";
    (count > 0).then(|| format!("games of three or more that forfeits ended: {count}; {effect}"))
}

pub fn broken_script(player: &str, game: GameId) -> String {
    let effect = "that game was played again, and it loses any other in which it does so";
    format!("{} broke the rules' script in the game {game}: {effect}", quoted(player))
}
