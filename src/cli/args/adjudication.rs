//! The flags that end a match's games early, by the engines' scores.

use crate::game::{Adjudication, DrawRule, WinRule};
use crate::text::quoted;

const MAX_SCORE: u16 = i16::MAX as u16;
const MAX_MOVES: u16 = 1000;

#[derive(clap::Args)]
pub struct AdjudicationArgs {
    /// End a game once both engines have put one side this many centipawns ahead, such as score=600,moves=3
    /// [default: moves=3]
    #[arg(long, value_name = "score=N[,moves=N]", value_parser = parse_win)]
    adjudicate_win: Option<WinRule>,
    /// Draw a game once both engines have scored it this near to 0, such as score=10,moves=8,after=40; `after` is the
    /// earliest move [default: moves=8, after=40]
    #[arg(long, value_name = "score=N[,moves=N][,after=N]", value_parser = parse_draw)]
    adjudicate_draw: Option<DrawRule>,
}

impl AdjudicationArgs {
    pub fn settings(&self) -> Result<Adjudication, &'static str> {
        if let Some(win) = self.adjudicate_win
            && self.adjudicate_draw.is_some_and(|draw| draw.score >= win.score)
        {
            return Err("the score of --adjudicate-draw must be below that of --adjudicate-win");
        }
        Ok(Adjudication { win: self.adjudicate_win, draw: self.adjudicate_draw })
    }
}

fn parse_win(text: &str) -> Result<WinRule, String> {
    let [score, moves] = numbers(text, [("score", 1, MAX_SCORE), ("moves", 1, MAX_MOVES)])?;
    Ok(WinRule { score: score.ok_or("it needs a score, such as score=600")?, moves: moves.unwrap_or(3) })
}

fn parse_draw(text: &str) -> Result<DrawRule, String> {
    let keys = [("score", 0, MAX_SCORE), ("moves", 1, MAX_MOVES), ("after", 0, MAX_MOVES)];
    let [score, moves, after] = numbers(text, keys)?;
    let score = score.ok_or("it needs a score, such as score=10")?;
    Ok(DrawRule { score, moves: moves.unwrap_or(8), after: after.unwrap_or(40) })
}

/// The number that `text` gives to each key, if it gives one. A key comes with its minimum and maximum.
fn numbers<const N: usize>(text: &str, keys: [(&str, u16, u16); N]) -> Result<[Option<u16>; N], String> {
    let mut given = [None; N];
    for setting in text.split([',', ' ']).filter(|setting| !setting.is_empty()) {
        let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
        let Some(index) = keys.iter().position(|(known, ..)| known.eq_ignore_ascii_case(key)) else {
            let known = keys.map(|(known, ..)| format!("{known}=N")).join(", ");
            return Err(format!("{} is not one of {known}", quoted(setting)));
        };
        let (key, min, max) = keys[index];
        let number = value.parse().ok().filter(|number| (min..=max).contains(number));
        let number = number.ok_or_else(|| format!("{key} must be a whole number from {min} to {max}"))?;
        if given[index].replace(number).is_some() {
            return Err(format!("{key} is given twice"));
        }
    }
    Ok(given)
}
