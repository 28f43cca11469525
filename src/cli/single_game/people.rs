//! The people at the keyboard: whose turn it is, what each is shown, and their moves.

use std::collections::BTreeMap;

use crate::cli::Result;
use crate::cli::ui::console::Console;
use crate::cli::ui::drawing::ViewPrinter;
use crate::cli::ui::keyboard::{Keyboard, MoveChecker};
use crate::cli::ui::private_screen::PrivateScreen;
use crate::rules::{GameKind, PASS, Position, Rules, Side, SideSet};
use crate::text::printable;
use crate::wire::pb::game_event::Kind;
use crate::wire::{decode, pb};

/// The people's seats, in this process or on a server.
pub trait PeopleSeats {
    /// For a person whose turn at `ply` has started. `None` if the game has ended without them.
    async fn turn(&mut self, side: Side, ply: u32) -> Result<Option<PersonTurn>>;

    /// Plays a person's move, or resigns for `None`. Returns why the move was rejected, if it was. A move that comes
    /// too late is no error.
    async fn act(&mut self, side: Side, ply: u32, text: Option<String>) -> Result<Option<String>>;
}

pub struct PersonTurn {
    /// That side's own view.
    pub board: pb::Board,
    pub checker: MoveChecker,
}

/// The sides that people play in one game.
#[derive(Clone, Copy)]
pub struct People {
    pub sides: SideSet,
    pub side_count: usize,
    pub kind: GameKind,
}

impl People {
    /// The seat from which the game is shown. Several people share the public view.
    pub fn shown_seat(self) -> Option<Side> {
        if self.sides.len() == 1 && !self.kind.is_classic() { self.sides.first() } else { None }
    }

    /// Asks `side` for its move, and plays it. `compiled` is the position, if the rules are compiled in.
    pub async fn take_turn(
        self,
        seats: &mut impl PeopleSeats,
        keyboard: &mut Keyboard,
        rules: &Rules,
        (side, ply): (Side, u32),
        compiled: Option<Position>,
    ) -> Result {
        let turn = match compiled {
            Some(position) => {
                Some(PersonTurn { board: pb::Board::default(), checker: MoveChecker::Position(position) })
            }
            None => seats.turn(side, ply).await?,
        };
        let Some(PersonTurn { board, checker }) = turn else { return Ok(()) };

        // In a hidden game, an instant pass would tell the others that there was no choice.
        if !self.kind.is_hidden && checker.allows_only_a_pass(side) {
            let why = "it has no move, or its opponent has earned another";
            keyboard.console.print(format!("{side} passes, since {why}.")).await?;
            if seats.act(side, ply, Some(PASS.into())).await?.is_none() {
                return Ok(());
            }
        }

        let has_own_view = self.sides.len() > 1 && self.kind.is_hidden;
        if has_own_view {
            let prompt = format!("{side} is to move. Press Enter to see its view, once the others look away: ");
            if keyboard.ask(&prompt).await?.is_none() {
                return seats.act(side, ply, None).await.map(drop);
            }
        }
        let console = keyboard.console;
        let screen = self.private_screen(console);
        if has_own_view || screen.is_some() {
            console.print(format!("\n{}\n", ViewPrinter::new(rules, self.side_count).draw(&board, None))).await?;
        }

        loop {
            let text = keyboard.legal_move(side, &checker).await?;
            let Some(why) = seats.act(side, ply, text).await? else { return Ok(()) };
            console.print(format!("Rejected: {}\n", printable(&why))).await?;
        }
    }

    /// `None` if no person's view or move has to be kept from another person.
    fn private_screen(self, console: Console) -> Option<PrivateScreen> {
        let has_secrets = self.sides.len() > 1 && (self.kind.is_hidden || self.kind.is_simultaneous);
        if has_secrets { PrivateScreen::open(console) } else { None }
    }
}

/// Learns from a game's events which people have a move to make.
pub struct OpenTurns {
    people: SideSet,
    /// The ply of each turn that is open.
    open: BTreeMap<Side, u32>,
    /// The ply of each person's last answer, since a turn is announced again if its clock is restarted.
    answered: BTreeMap<Side, u32>,
}

impl OpenTurns {
    pub fn new(people: SideSet) -> Self {
        Self { people, open: BTreeMap::new(), answered: BTreeMap::new() }
    }

    /// The side that is asked next, and its ply.
    pub fn first(&self) -> Option<(Side, u32)> {
        self.open.iter().next().map(|(&side, &ply)| (side, ply))
    }

    pub fn is_open(&self, side: Side) -> bool {
        self.open.contains_key(&side)
    }

    pub fn close(&mut self, side: Side) {
        self.answered.extend(self.open.remove_entry(&side));
    }

    pub fn apply(&mut self, event: &Kind) {
        match event {
            Kind::TurnStarted(turn) => {
                let side = decode::side(turn.side);
                if self.people.contains(side) && self.answered.get(&side) != Some(&turn.ply) {
                    self.open.insert(side, turn.ply);
                }
            }
            Kind::MovePlayed(pb::MovePlayed { r#move: Some(pb::Move { side, .. }), .. })
            | Kind::MoveSealed(pb::MoveSealed { side, .. })
            | Kind::SideLeft(pb::SideLeft { side, .. }) => self.close(decode::side(*side)),
            Kind::GameFinished(_) => self.open.clear(),
            _ => {}
        }
    }
}
