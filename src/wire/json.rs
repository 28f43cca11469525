//! JSON that is safe to print.

use std::fmt::Write;

use serde::Serialize;

use crate::text::is_unprintable;

/// One line of JSON. JSON allows some control characters raw; this escapes them all.
pub fn to_json(value: &impl Serialize) -> serde_json::Result<String> {
    let raw = serde_json::to_string(value)?;
    if !raw.contains(is_unprintable) {
        return Ok(raw);
    }
    let mut json = String::with_capacity(raw.len());
    for c in raw.chars() {
        if is_unprintable(c) {
            let _ = write!(json, "\\u{:04x}", u32::from(c));
        } else {
            json.push(c);
        }
    }
    Ok(json)
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_change_the_text_but_not_the_value() {
        let json = super::to_json(&"é\x1b\u{9b}").unwrap();
        assert_eq!(json, r#""é\u001b\u009b""#);
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), "é\x1b\u{9b}");
    }
}
