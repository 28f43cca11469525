//! Escapes untrusted text for display, and formats durations and sizes.

use std::borrow::Cow;
use std::fmt::Write;
use std::time::Duration;

use unicode_normalization::UnicodeNormalization;

/// Whether a terminal would obey `c`, or reorder a line for it, instead of showing it.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Normalizes a name for comparison. Two names fold to the same string if they differ only in letter case, in
/// invisible characters, or in how a letter or a space is encoded.
pub fn folded(name: &str) -> String {
    let visible: String = name.chars().filter(|&c| !is_invisible(c)).nfkc().collect();
    let caseless: String = visible.to_uppercase().to_lowercase().nfkc().collect();
    caseless
        .split(|c: char| c.is_whitespace() || c == BLANK_BRAILLE)
        .filter(|word| !word.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

const BLANK_BRAILLE: char = '\u{2800}';

/// Unicode's default-ignorable code points.
fn is_invisible(c: char) -> bool {
    matches!(
        u32::from(c),
        0xad | 0x34f | 0x61c | 0x115f..=0x1160 | 0x17b4..=0x17b5 | 0x180b..=0x180f | 0x200b..=0x200f
            | 0x202a..=0x202e | 0x2060..=0x206f | 0x3164 | 0xfe00..=0xfe0f | 0xfeff | 0xffa0 | 0xfff0..=0xfff8
            | 0x1bca0..=0x1bca3 | 0x1d173..=0x1d17a | 0xe0000..=0xe0fff
    )
}

/// `text` on one line, with its control characters escaped.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return Cow::Borrowed(text);
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    Cow::Owned(shown)
}

/// `bytes` as text, with each byte that is not UTF-8 written as `\xNN`.
pub fn from_bytes(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes) {
        return Cow::Borrowed(text);
    }
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text.push_str(chunk.valid());
        for byte in chunk.invalid() {
            let _ = write!(text, "\\x{byte:02x}");
        }
    }
    Cow::Owned(text)
}

/// The longest prefix of `text` that fits in `max_bytes`.
pub fn cut(text: &str, max_bytes: usize) -> &str {
    &text[..text.floor_char_boundary(max_bytes)]
}

/// A game's points, to at most three decimals.
pub fn points(points: f64) -> String {
    // Adding zero turns -0 into 0.
    ((points * 1000.0).round() / 1000.0 + 0.0).to_string()
}

/// Joins the items as in "a, b and c".
pub fn listed(items: impl IntoIterator<Item = impl Into<String>>) -> String {
    let mut items: Vec<String> = items.into_iter().map(Into::into).collect();
    let last = items.pop().unwrap_or_default();
    if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) }
}

/// `text` in quotes, escaped, and short enough for a message.
pub fn quoted(text: &str) -> String {
    let start = cut(text, 120);
    let ellipsis = if start.len() < text.len() { "..." } else { "" };
    // A no-break space would pass for an ordinary one.
    format!("\"{}{ellipsis}\"", printable(start).replace('\u{a0}', r"\u{a0}"))
}

/// Escapes `text` so that a spreadsheet does not read it as a formula or number, even if it splits cells at semicolons.
pub fn spreadsheet_cell(text: &str) -> String {
    escape_cell(text, text.chars().next().is_none_or(char::is_alphabetic))
}

/// Like [`spreadsheet_cell`], but an id such as `20261234` stays as it is, so that it matches a roster's.
pub fn roster_cell(text: &str) -> String {
    escape_cell(text, text.chars().next().is_none_or(char::is_alphanumeric))
}

/// Without this at the start of a CSV file, Excel does not take it for UTF-8.
pub const BYTE_ORDER_MARK: &str = "\u{feff}";

fn escape_cell(text: &str, has_safe_start: bool) -> String {
    let mut cell = String::from(if has_safe_start { "" } else { "'" });
    for (index, piece) in printable(text).split(';').enumerate() {
        if index > 0 {
            cell += if piece.trim_start().starts_with(|c: char| !c.is_alphanumeric()) { ";'" } else { ";" };
        }
        cell += piece;
    }
    cell
}

/// A duration for people, such as `250 ms` or `1.5 s`.
pub fn duration(span: Duration) -> String {
    let micros = span.as_micros() as f64;
    if span < Duration::from_secs(1) {
        format!("{} ms", micros / 1e3)
    } else {
        format!("{} s", (micros / 1e3).round() / 1e3)
    }
}

/// A size for people, such as `12.5 MiB`. It is rounded up, so that a size over a limit does not look within it.
pub fn bytes(count: u64) -> String {
    format!("{} MiB", (count as f64 * 10.0 / f64::from(1 << 20)).ceil() / 10.0)
}

/// A measured duration, rounded for people, such as `0.4 ms` or `1.25 s`.
pub fn rounded(span: Duration) -> String {
    match span.as_secs() {
        0 => format!("{:.1} ms", span.as_secs_f64() * 1e3),
        _ => format!("{:.2} s", span.as_secs_f64()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_and_the_rest_is_kept() {
        assert_eq!(printable("é\x1b[2J\n\u{9b}\u{202e}"), r"é\u{1b}[2J\n\u{9b}\u{202e}");
    }

    #[test]
    fn bytes_that_are_not_utf8_are_spelled_out() {
        assert_eq!(from_bytes(b"a\xff\xc3\xa9\xc3"), r"a\xffé\xc3");
    }

    #[test]
    fn no_piece_of_a_cell_is_a_formula() {
        assert_eq!(spreadsheet_cell("=a;+b; -c;\"@d; e;1;"), "'=a;'+b;' -c;'\"@d; e;1;");
    }

    #[test]
    fn names_that_look_alike_fold_alike_and_others_do_not() {
        for name in ["JOSÉ A", "jose\u{301}\u{a0}a", "jo\u{200b}sé  a\u{fe0f}", "ｊosé a\u{3164}", "josé\u{2800}a"]
        {
            assert_eq!(folded(name), "josé a", "{name:?}");
        }
        assert!(["jose a", "joséa", "josé b"].iter().all(|name| folded(name) != "josé a"));
    }

    #[test]
    fn cutting_keeps_whole_characters() {
        assert_eq!(cut("aéb", 2), "a");
        assert_eq!(cut("aéb", 99), "aéb");
    }

    #[test]
    fn durations_read_naturally() {
        assert_eq!(duration(Duration::from_micros(1500)), "1.5 ms");
        assert_eq!(duration(Duration::from_millis(5000)), "5 s");
        assert_eq!(duration(Duration::from_micros(1_250_400)), "1.25 s");
    }
}
