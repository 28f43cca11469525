//! The colours of sides and boards in the terminal.

use anstream::{AutoStream, ColorChoice};
use anstyle::{Ansi256Color, AnsiColor, Color, Style};

use crate::rules::{Look, Side};

/// The colours that [`Side::colour`] names.
const SIDE_STYLES: [Style; Side::MAX] = [
    AnsiColor::BrightBlue.on_default().bold(),
    Ansi256Color(208).on_default().bold(),
    AnsiColor::Green.on_default().bold(),
    Ansi256Color(135).on_default().bold(),
    AnsiColor::BrightRed.on_default().bold(),
    AnsiColor::Cyan.on_default().bold(),
    AnsiColor::Yellow.on_default().bold(),
    Ansi256Color(212).on_default().bold(),
];

/// The levels of red, green and blue in a terminal's 256 colours.
const CUBE_LEVELS: [u8; 6] = [0, 95, 135, 175, 215, 255];
const FIRST_OF_CUBE: u8 = 16;

/// White pieces must stand out, and a terminal cannot outline them.
const MAX_BOARD_BRIGHTNESS: u32 = 175;
/// On a darker board than this, what is nobody's is light.
const DARK_BOARD: u32 = 120;

pub fn usual_style(side: Side) -> Style {
    SIDE_STYLES[side.index()]
}

/// Whether colours reach the person, on whichever stream a board is printed.
pub fn shows_colours() -> bool {
    [AutoStream::choice(&std::io::stdout()), AutoStream::choice(&std::io::stderr())]
        .iter()
        .all(|&choice| choice != ColorChoice::Never)
}

/// The colours of a game whose board has one.
pub struct Palette {
    board: Rgb,
    sides: Vec<(Side, Rgb)>,
}

impl Palette {
    pub fn of(look: Look<'_>) -> Option<Self> {
        let board = Rgb::parse(look.board_colour)?;
        let sides = look.side_styles.iter().filter_map(|style| Some((style.side, Rgb::parse(&style.colour)?)));
        let percent = 100 * MAX_BOARD_BRIGHTNESS / board.brightness().max(MAX_BOARD_BRIGHTNESS);
        Some(Self { board: board.dimmed_to(percent), sides: sides.collect() })
    }

    pub fn background(&self, is_dark_square: bool) -> Color {
        self.board.dimmed_to(if is_dark_square { 72 } else { 100 }).nearest()
    }

    /// For empty points, lines and labels.
    pub fn ink(&self) -> Color {
        Rgb([if self.board.brightness() < DARK_BOARD { 215 } else { 0 }; 3]).nearest()
    }

    pub fn side(&self, side: Side) -> Option<Color> {
        self.sides.iter().find(|&&(known, _)| known == side).map(|(_, colour)| colour.nearest())
    }

    /// Two sides are told apart by colour alone. More keep their letters.
    pub fn has_plain_discs(&self) -> bool {
        self.sides.len() == 2
    }
}

/// The terminal's nearest colour to one such as `#1a2b3c`.
pub fn parse_colour(text: &str) -> Option<Color> {
    Rgb::parse(text).map(Rgb::nearest)
}

#[derive(Clone, Copy)]
struct Rgb([u8; 3]);

impl Rgb {
    fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('#').filter(|digits| digits.len() == 6)?;
        let [_, red, green, blue] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
        Some(Self([red, green, blue]))
    }

    /// From 0 to 255.
    fn brightness(self) -> u32 {
        let [red, green, blue] = self.0.map(u32::from);
        (25 * red + 68 * green + 7 * blue) / 100
    }

    fn dimmed_to(self, percent: u32) -> Self {
        Self(self.0.map(|level| (u32::from(level) * percent / 100) as u8))
    }

    /// Not every terminal has more than 256 colours.
    fn nearest(self) -> Color {
        let step = |level: u8| (0..6).min_by_key(|&step| CUBE_LEVELS[usize::from(step)].abs_diff(level));
        let [red, green, blue]: [u8; 3] = self.0.map(|level| step(level).unwrap_or(0));
        Ansi256Color(FIRST_OF_CUBE + 36 * red + 6 * green + blue).into()
    }
}
