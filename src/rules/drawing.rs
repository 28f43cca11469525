//! How to draw a view, beyond its rows. All of it is data: a script supplies no markup or code.
//!
//! These types are also their stored form, so add to them only with `#[serde(default)]`, and rename nothing.

use serde::{Deserialize, Serialize};

use super::Side;

/// The values of [`Drawing::style`].
pub const STYLES: [&str; 7] = ["squares", "grid", "checkered", "lines", "hexagons", "holes", "pits"];

/// The values of [`Piece::shape`].
pub const SHAPES: [&str; 5] = ["disc", "ring", "cross", "square", "dot"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Drawing {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub style: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub pieces: Vec<Piece>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub regions: Vec<Region>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub panels: Vec<Panel>,
    /// May have several lines.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    /// The letters by which moves and people name the columns, from the left. Empty for `abc...`.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub columns: String,
}

/// What a character of a view's rows stands for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Piece {
    pub mark: char,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub side: Option<Side>,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub shape: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub glyph: String,
    /// Such as `#1a2b3c`. Empty for its side's.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub colour: String,
}

/// Points that are tinted for a side, or else outlined.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Region {
    pub points: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub side: Option<Side>,
}

/// Things that are not on a board, such as a hand of cards.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Panel {
    pub title: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub side: Option<Side>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<String>,
    /// `?` is a card that is face down.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub cards: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub dice: Vec<u32>,
}

impl Drawing {
    /// Roughly how many bytes it takes, in memory or in a store.
    pub fn bytes(&self) -> usize {
        const ITEM_BYTES: usize = 32;
        let of_texts = |texts: &[String]| texts.iter().map(|text| ITEM_BYTES + text.len()).sum::<usize>();
        let of_region = |region: &Region| ITEM_BYTES + of_texts(&region.points);
        let of_panel = |panel: &Panel| {
            size_of::<Panel>() + of_texts(&panel.texts) + of_texts(&panel.cards) + size_of_val(&*panel.dice)
        };
        self.text.len()
            + size_of_val(&*self.pieces)
            + self.regions.iter().map(of_region).sum::<usize>()
            + self.panels.iter().map(of_panel).sum::<usize>()
    }
}
