//! Picks the main line out of chess moves as PGN writes them: with numbers, comments, variations and a result.

const RESULTS: [&str; 7] = ["1-0", "0-1", "1/2-1/2", "*", "½-½", "1/2", "0.5-0.5"];

/// A part of the main line.
#[derive(Clone, Copy, PartialEq)]
pub enum MovetextToken<'a> {
    /// Such as `12.`, or `12...` before a move of Black's.
    Number {
        number: u32,
        is_for_black: bool,
    },
    Move(&'a str),
    GameEnd,
    /// A closing bracket that nothing opened.
    Stray(char),
}

/// Remembers the comment and the variations that are open from one line to the next.
#[derive(Default)]
pub struct MovetextScanner {
    /// The text is one line, in which `;` separates moves. In PGN it starts a comment.
    is_one_line: bool,
    is_in_comment: bool,
    variation_depth: usize,
}

impl MovetextScanner {
    pub fn for_one_line() -> Self {
        Self { is_one_line: true, ..Self::default() }
    }

    pub fn is_in_comment(&self) -> bool {
        self.is_in_comment
    }

    /// What has been opened and not closed, as a problem.
    pub fn unclosed(&self) -> Option<&'static str> {
        if self.is_in_comment {
            Some("a comment starts with { and has no }")
        } else {
            (self.variation_depth > 0).then_some("a variation starts with ( and has no )")
        }
    }

    /// Takes the next token from the start of `rest`, which is what is left of a line. `None` at the end of the line.
    pub fn next_token<'a>(&mut self, rest: &mut &'a str) -> Option<MovetextToken<'a>> {
        loop {
            if self.is_in_comment {
                *rest = rest.split_once('}')?.1;
                self.is_in_comment = false;
            }
            *rest = rest.trim_start_matches(|c: char| is_gap(c) || (c == ';' && self.is_one_line));
            let first = rest.chars().next()?;
            let (word, after) = rest.split_at(word_length(rest).max(first.len_utf8()));
            *rest = after;
            match first {
                ';' => return None,
                '#' if self.is_one_line => return None,
                '{' => self.is_in_comment = true,
                '(' => self.variation_depth += 1,
                ')' if self.variation_depth > 0 => self.variation_depth -= 1,
                ')' | '}' => return Some(MovetextToken::Stray(first)),
                _ if self.variation_depth > 0 || is_annotation(word) => {}
                _ if RESULTS.contains(&word) => return Some(MovetextToken::GameEnd),
                _ => {
                    let Some(number) = move_number(word) else { return Some(MovetextToken::Move(word)) };
                    let is_for_black =
                        word.ends_with("..") || word.ends_with('…') || rest.trim_start().starts_with(['.', '…']);
                    return Some(MovetextToken::Number { number, is_for_black });
                }
            }
        }
    }
}

fn is_gap(c: char) -> bool {
    c.is_whitespace() || c == ',' || c == '"'
}

fn is_dot(c: char) -> bool {
    c == '.' || c == '…'
}

/// A number ends after its dots, as in `1.e4`. Brackets end a word, except in a promotion such as `e8(Q)`.
fn word_length(text: &str) -> usize {
    let after_digits = text.trim_start_matches(|c: char| c.is_ascii_digit());
    if after_digits.starts_with(is_dot) && !text.starts_with("0.5-") {
        return text.len() - after_digits.trim_start_matches(is_dot).len();
    }
    let ends_word = |c: char| is_gap(c) || matches!(c, '{' | '}' | '(' | ')' | ';' | '*' | '$');
    let start = usize::from(text.starts_with('$'));
    let end = text[start..].find(ends_word).map_or(text.len(), |at| start + at);
    match text.as_bytes()[end..] {
        [b'(', b'Q' | b'R' | b'B' | b'N', b')', ..] if end > 0 => end + 3,
        _ => end,
    }
}

fn move_number(word: &str) -> Option<u32> {
    word.trim_end_matches(is_dot).parse().ok().filter(|&number| number > 0)
}

/// Such as `$14`, `!?`, `+/-`, `...` or `e.p.`. Two dashes are a null move, which no opening may have.
fn is_annotation(word: &str) -> bool {
    let is_sign = |c: char| is_dot(c) || "!?+-=/#±∓⩲⩱∞".contains(c);
    let is_glyph = word.strip_prefix('$').is_some_and(|number| number.parse::<u16>().is_ok());
    is_glyph || word == "e.p." || (word != "--" && word.chars().all(is_sign))
}
