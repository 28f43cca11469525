//! How a game looks in every position. It is kept out of the views, which are stored and sent for each move.

use std::borrow::Cow;

use super::Side;

/// Any part may be empty.
#[derive(Clone, Copy, Default)]
pub struct Look<'a> {
    pub title: &'a str,
    pub side_styles: &'a [SideStyle],
    /// One of [`STYLES`](super::drawing::STYLES). A view's own style comes first.
    pub board_style: &'a str,
    /// Such as `#1a2b3c`. In a game with no board, it is the table's.
    pub board_colour: &'a str,
}

/// How a game presents one of its sides. Either text may be empty.
pub struct SideStyle {
    pub side: Side,
    pub name: Cow<'static, str>,
    /// Such as `#1a2b3c`.
    pub colour: Cow<'static, str>,
}

impl<'a> Look<'a> {
    /// What the game calls a side, such as White.
    pub fn side_name(self, side: Side) -> Option<&'a str> {
        self.side_styles.iter().find(|style| style.side == side && !style.name.is_empty()).map(|style| &*style.name)
    }
}
