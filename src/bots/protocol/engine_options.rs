//! The operator's settings that a protocol passes on to an engine.

use std::str::FromStr;

/// The detail of the failure of an engine that does not take one of its options.
pub const BAD_OPTION: &str = "bad_option";

/// No name or value holds a line break.
#[derive(Clone, Debug, Default)]
pub struct EngineOptions {
    /// Names and values that the engine need not know.
    pub info: Vec<(String, String)>,
    /// Names and values that the engine must accept.
    pub options: Vec<(String, String)>,
    /// Limits on each move's search.
    pub nodes: Option<u64>,
    pub depth: Option<u64>,
    pub line_end: LineEnd,
}

impl EngineOptions {
    /// The keys that are set, of those that would be wrong to ignore.
    pub fn keys_in_use(&self) -> impl Iterator<Item = &'static str> {
        let keys = [
            ("info", !self.info.is_empty()),
            ("option", !self.options.is_empty()),
            ("nodes", self.nodes.is_some()),
            ("depth", self.depth.is_some()),
        ];
        keys.into_iter().filter(|&(_, is_set)| is_set).map(|(key, _)| key)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LineEnd {
    #[default]
    CrLf,
    Lf,
}

impl FromStr for LineEnd {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name.to_ascii_lowercase().as_str() {
            "crlf" => Ok(Self::CrLf),
            "lf" => Ok(Self::Lf),
            _ => Err("must be lf or crlf"),
        }
    }
}
