//! A list of openings, packed so that a book of millions stays small.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::rules::OpeningLine;

/// Cheap to clone. Its stored form is a list of [`OpeningLine`]s.
#[derive(Clone, Default)]
pub struct OpeningList {
    packed: Arc<PackedOpenings>,
    /// Each opening has been played under the rules that it is for, so a plan need not play it again.
    pub is_checked: bool,
}

#[derive(Clone, Default, PartialEq, Eq)]
struct PackedOpenings {
    /// Each opening's position, which is empty for the usual one, and then its moves.
    text: String,
    /// Where each position or move ends in `text`.
    part_ends: Vec<usize>,
    /// Where each opening ends in `part_ends`.
    opening_ends: Vec<usize>,
    most_moves: usize,
    first_position: Option<String>,
}

impl OpeningList {
    pub fn len(&self) -> usize {
        self.packed.opening_ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn push(&mut self, line: &OpeningLine) {
        let packed = Arc::make_mut(&mut self.packed);
        let position = line.start_position.as_deref().unwrap_or_default();
        for part in [position].into_iter().chain(line.moves.iter().map(String::as_str)) {
            packed.text += part;
            packed.part_ends.push(packed.text.len());
        }
        packed.opening_ends.push(packed.part_ends.len());
        packed.most_moves = packed.most_moves.max(line.moves.len());
        if packed.first_position.is_none() {
            packed.first_position.clone_from(&line.start_position);
        }
    }

    pub fn get(&self, index: usize) -> Option<OpeningLine> {
        let PackedOpenings { text, part_ends, opening_ends, .. } = &*self.packed;
        let mut parts = span(opening_ends, index)?.filter_map(|part| Some(text[span(part_ends, part)?].to_owned()));
        Some(OpeningLine::new(parts.next()?, parts.collect()))
    }

    pub fn iter(&self) -> impl Iterator<Item = OpeningLine> {
        (0..self.len()).filter_map(|index| self.get(index))
    }

    /// The length of the longest opening, in plies.
    pub fn most_moves(&self) -> usize {
        self.packed.most_moves
    }

    /// The first start position that is not the usual one.
    pub fn first_position(&self) -> Option<&str> {
        self.packed.first_position.as_deref()
    }
}

/// The range of the item with this `index`, given where each item ends.
fn span(ends: &[usize], index: usize) -> Option<std::ops::Range<usize>> {
    let end = *ends.get(index)?;
    Some(index.checked_sub(1).map_or(0, |before| ends[before])..end)
}

impl FromIterator<OpeningLine> for OpeningList {
    fn from_iter<I: IntoIterator<Item = OpeningLine>>(lines: I) -> Self {
        let mut list = Self::default();
        for line in lines {
            list.push(&line);
        }
        list
    }
}

impl PartialEq for OpeningList {
    fn eq(&self, other: &Self) -> bool {
        self.packed == other.packed
    }
}

impl Eq for OpeningList {}

impl fmt::Debug for OpeningList {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for OpeningList {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for OpeningList {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Vec::<OpeningLine>::deserialize(deserializer).map(Self::from_iter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_keeps_its_stored_form() {
        let stored = r#"[["a1","","é"],[],{"position":"p","moves":[]},{"position":"q","moves":["b2"]}]"#;
        let list: OpeningList = serde_json::from_str(stored).unwrap();
        assert_eq!(serde_json::to_string(&list).unwrap(), stored);
        assert_eq!((list.len(), list.most_moves(), list.first_position()), (4, 3, Some("p")));
        assert_eq!(list.get(4), None);
    }
}
