//! Plays a 3×3 bot against every line that an opponent could choose, as both sides.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::arena::{Arena, GameRequest, Player, WatchUpdate};
use crate::error::Error;
use crate::game::{EndReason, Finish, TimeControl};
use crate::rules::solve::can_force_win;
use crate::rules::{Compiled, CompiledPosition, Move, Side, SidePair};

/// The opponent's moves, as indices into the legal moves. After the last, the opponent plays the first legal move.
/// Indices, unlike moves, make sense however the bot answers.
type OpponentChoices = Vec<usize>;

/// The settings of an audit.
pub struct Audit {
    /// Its `players` are ignored.
    pub template: GameRequest,
    pub bot: Player,
    pub concurrency: usize,
}

/// One game of the audit.
#[derive(Clone)]
pub struct AuditLine {
    /// The bot's side.
    pub side: Side,
    pub moves: Vec<Move>,
    pub finish: Arc<Finish>,
}

/// The bot's results as one side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct AuditTally {
    pub played: u32,
    pub won: u32,
    pub drawn: u32,
    /// Lost on the board, and not by forfeit.
    pub lost: u32,
    pub forfeited: u32,
    /// Lines in which the bot could force a win, and made a move after which it could not.
    pub wins_missed: u32,
}

/// A position that the bot answered in two ways.
pub struct Inconsistency {
    pub moves: Vec<Move>,
    /// `None` is a forfeit.
    pub answers: [Option<Move>; 2],
}

/// The results of an audit.
#[derive(Default)]
pub struct AuditFindings {
    pub tallies: SidePair<AuditTally>,
    pub shortest_loss: Option<AuditLine>,
    pub shortest_forfeit: Option<AuditLine>,
    pub inconsistency: Option<Inconsistency>,
    /// Why the audit stopped early, if it did.
    pub run_error: Option<String>,
    /// By board: the bot's first answer, and whether that answer missed a forced win.
    answers: HashMap<Vec<String>, (Option<Move>, bool)>,
}

impl Audit {
    /// `progress` is given the number of lines played, and of those known so far.
    pub async fn run(&self, arena: &Arc<Arena>, progress: impl Fn(u64, u64)) -> Result<AuditFindings, Error> {
        // Breadth first, so that the number of lines is known early.
        let mut unplayed: VecDeque<_> = Side::BOTH.map(|side| (side, OpponentChoices::new())).into();
        let mut playing = FuturesUnordered::new();
        let mut findings = AuditFindings::default();
        for played in 1.. {
            while playing.len() < self.concurrency
                && let Some((side, choices)) = unplayed.pop_front()
            {
                playing.push(self.play(arena, side, choices));
            }

            let Some(result) = playing.next().await else { break };
            let (line, branches) = result?;
            if let Some(cause) = line.finish.outcome.run_error.as_deref() {
                findings.run_error = Some(cause.into());
                break;
            }
            unplayed.extend(branches.into_iter().map(|choices| (line.side, choices)));
            findings.add(&Compiled::default(), line);
            progress(played, played + (unplayed.len() + playing.len()) as u64);
        }
        Ok(findings)
    }

    /// Returns the line, and the choices for each branch that it did not take after the end of `choices`.
    async fn play(
        &self,
        arena: &Arc<Arena>,
        side: Side,
        mut choices: OpponentChoices,
    ) -> Result<(AuditLine, Vec<OpponentChoices>), Error> {
        let opponent =
            Player { name: "the audit".into(), time_control: Some(TimeControl::UNLIMITED), ..Player::default() };
        let players = if side == Side::X { vec![self.bot.clone(), opponent] } else { vec![opponent, self.bot.clone()] };
        let game = arena.open(GameRequest { players, ..self.template.clone() }).await?;
        let mut watch = game.watch(0, Some(!side))?;

        let mut branches = Vec::new();
        loop {
            let is_turn = matches!(watch.next().await, Some(WatchUpdate::Turn(_)));
            let state = watch.state();
            if let Some(finish) = state.finish.clone() {
                return Ok((AuditLine { side, moves: state.position.compiled_moves().into(), finish }, branches));
            }
            if is_turn {
                let legal = state.position.moves();
                let turn = state.ply() as usize / 2;
                if turn == choices.len() {
                    branches.extend((1..legal.len()).map(|choice| [&choices[..], &[choice]].concat()));
                    choices.push(0);
                }
                let text = state.position.notation(legal[choices[turn] % legal.len()]);
                // If this is refused the game is over, which the next event tells.
                let _ = game.submit(!side, &text, None, arena.clock.stamp()).await;
            }
        }
    }
}

impl AuditFindings {
    pub fn total(&self, count: impl Fn(&AuditTally) -> u32) -> u32 {
        count(&self.tallies.x) + count(&self.tallies.o)
    }

    fn add(&mut self, rules: &Compiled, line: AuditLine) {
        let missed_win = self.check_answers(rules, &line);
        let tally = &mut self.tallies[line.side];
        tally.played += 1;
        tally.wins_missed += u32::from(missed_win);

        let outcome = &line.finish.outcome;
        match outcome.winner() {
            None => tally.drawn += 1,
            Some(winner) if winner == line.side => tally.won += 1,
            Some(_) if outcome.reason == EndReason::Rules => {
                tally.lost += 1;
                keep_shorter(&mut self.shortest_loss, line);
            }
            Some(_) => {
                tally.forfeited += 1;
                keep_shorter(&mut self.shortest_forfeit, line);
            }
        }
    }

    /// Records the bot's answers, and any inconsistency. Returns whether an answer missed a forced win.
    fn check_answers(&mut self, rules: &Compiled, line: &AuditLine) -> bool {
        let mut answers: Vec<_> = line.moves.iter().copied().map(Some).collect();
        let has_forfeited = line.finish.outcome.reason != EndReason::Rules;
        if has_forfeited {
            answers.push(None);
        }

        let mut position = rules.start();
        let mut missed_win = false;
        for (ply, answer) in answers.into_iter().enumerate() {
            if position.to_move() == line.side {
                let is_won = |position: &dyn CompiledPosition| can_force_win(position, line.side);
                let misses_win =
                    || answer.is_some_and(|played| !is_won(&*position.after(played)) && is_won(&*position));
                let (first, first_misses_win) =
                    *self.answers.entry(position.board().rows).or_insert_with(|| (answer, misses_win()));
                missed_win |= if answer == first { first_misses_win } else { misses_win() };
                if answer != first && self.inconsistency.as_ref().is_none_or(|kept| ply < kept.moves.len()) {
                    self.inconsistency =
                        Some(Inconsistency { moves: line.moves[..ply].into(), answers: [first, answer] });
                }
            }
            if let Some(played) = answer {
                position.play(played);
            }
        }
        missed_win
    }
}

/// Ties are broken by the moves, so that the report does not depend on which game ended first.
fn keep_shorter(shortest: &mut Option<AuditLine>, line: AuditLine) {
    if shortest.as_ref().is_none_or(|kept| (line.moves.len(), &line.moves) < (kept.moves.len(), &kept.moves)) {
        *shortest = Some(line);
    }
}
