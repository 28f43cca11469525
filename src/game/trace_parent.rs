//! The W3C `traceparent` of a request, which a game or a tournament keeps.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// The length of version 00, and the start of any later version.
const LENGTH: usize = 55;

/// Only numbers, so that nothing of a caller's own text reaches a log or a bot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceParent {
    trace_id: [u8; 16],
    parent_id: [u8; 8],
    flags: u8,
}

impl TraceParent {
    /// `None` for anything that W3C Trace Context says to ignore.
    pub fn parse(text: &str) -> Option<Self> {
        let (known, rest) = text.split_at_checked(LENGTH)?;
        let mut fields = known.split('-');
        let [version] = hex_bytes(fields.next()?)?;
        let trace_id = hex_bytes(fields.next()?)?;
        let parent_id = hex_bytes(fields.next()?)?;
        let [flags] = hex_bytes(fields.next()?)?;

        let has_valid_end = rest.is_empty() || (version > 0 && rest.starts_with('-'));
        let is_valid = version != 0xff && has_valid_end && trace_id != [0; 16] && parent_id != [0; 8];
        is_valid.then_some(Self { trace_id, parent_id, flags })
    }
}

/// Takes only lower case, as the standard does.
fn hex_bytes<const COUNT: usize>(digits: &str) -> Option<[u8; COUNT]> {
    if digits.len() != 2 * COUNT || !digits.bytes().all(|digit| matches!(digit, b'0'..=b'9' | b'a'..=b'f')) {
        return None;
    }
    u128::from_str_radix(digits, 16).ok()?.to_be_bytes().last_chunk().copied()
}

impl fmt::Display for TraceParent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let trace_id = u128::from_be_bytes(self.trace_id);
        let parent_id = u64::from_be_bytes(self.parent_id);
        write!(f, "00-{trace_id:032x}-{parent_id:016x}-{:02x}", self.flags)
    }
}

impl Serialize for TraceParent {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for TraceParent {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(deserializer)?).ok_or_else(|| serde::de::Error::custom("a bad traceparent"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const VALID: &str = "00-0123456789abcdef0000000000000001-00000000000000ff-01";

    #[test]
    fn a_later_version_is_read_as_version_00() {
        for text in [VALID.into(), format!("7f{}", &VALID[2..]), format!("7f{}-more", &VALID[2..])] {
            assert_eq!(TraceParent::parse(&text).unwrap().to_string(), VALID);
        }
    }

    #[test]
    fn anything_else_is_ignored() {
        let changed = |old, new| VALID.replacen(old, new, 1);
        for text in [
            String::new(),
            VALID[..54].into(),
            VALID.to_uppercase(),
            format!("{VALID}-more"),
            format!("7f{}more", &VALID[2..]),
            changed("00-", "ff-"),
            changed("0123456789abcdef0000000000000001", "00000000000000000000000000000000"),
            changed("ff-", "00-"),
            changed("-0123", "-+123"),
            changed("f-01", "f-0é"),
            changed("1-0", "-10"),
        ] {
            assert_eq!(TraceParent::parse(&text), None, "{text}");
        }
    }
}
