//! Columns of text for the terminal.

use unicode_width::UnicodeWidthStr;

use crate::text::printable;

/// Every cell is escaped, and each column but the last is padded.
pub fn render<const COLUMNS: usize>(
    headings: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> String {
    let escaped = rows.map(|row| row.map(|cell| printable(&cell).into_owned()));
    let rows: Vec<_> = [headings.map(String::from)].into_iter().chain(escaped).collect();
    let widths: [usize; COLUMNS] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; COLUMNS]| {
        let cells: Vec<_> =
            row.iter().zip(widths).map(|(cell, width)| cell.clone() + &" ".repeat(width - cell.width())).collect();
        format!("{}\n", cells.join("  ").trim_end())
    };
    rows.iter().map(line).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_line_up_under_wide_and_combining_characters() {
        let rows = [["五子棋", "1"], ["e\u{301}", "2"]].map(|row| row.map(String::from));
        assert_eq!(super::render(["NAME", "N"], rows.into_iter()), "NAME    N\n五子棋  1\ne\u{301}       2\n");
    }
}
