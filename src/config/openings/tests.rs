use super::*;
use crate::random::Rng;

const ENDGAME: &str = "4k3/8/8/8/8/8/2P1P3/4K3";

/// Each opening as its position, if it has one, and its moves.
fn book(name: &str, contents: impl AsRef<[u8]>) -> std::result::Result<Vec<String>, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    std::fs::write(&path, contents).unwrap();
    let spec = if name.starts_with("go") { "go:size=9" } else { "chess" };
    let shown = |line: OpeningLine| Vec::from_iter(line.start_position.into_iter().chain(line.moves)).join(" ");
    match read(&spec.parse().unwrap(), &path) {
        Ok(list) => Ok(list.iter().map(shown).collect()),
        Err(error) => Err(error.to_string().replace(&format!("{}/", folder.path().display()), "")),
    }
}

const PGN: &str = r#"% An escaped line, with 1. h4
[Event "The \"first\"] one"]
[Site "C:\"]
[White "Réti, "Richard""] [Black "?"]

{A comment
[that looks like a tag] ( } 1.e4 $1 e5!? ; 2. h4 {
2. Ngf3 (2. f4 exf4 (2... d5 {)} 1-0) 3. Nf3) 2... Nc6 3.Bc4 +/- Bc5
4. 0-0 1/2-1/2

[Event "?"]
[SetUp "1"]
[FEN "4k3/8/8/8/8/8/2P1P3/4K3 b - - 3 40"]

40... Kd7 41. e4
[FEN "4k3/P7/8/8/8/8/8/4K3 w - -"]
[Variant "Standard"]
1. a8Q+ *
[Event "no moves"]
*
1. d4 {c}
1. ... d5
1. c4 *1. g3*
"#;

#[test]
fn a_pgn_book_gives_the_main_line_of_each_game_however_it_was_saved() {
    let expected = [
        "e2e4 e7e5 g1f3 b8c6 f1c4 f8c5 e1g1",
        &format!("{ENDGAME} b - - 3 40 e8d7 e2e4"),
        "4k3/P7/8/8/8/8/8/4K3 w - - 0 1 a7a8q",
        "d2d4 d7d5",
        "c2c4",
        "g2g3",
    ];
    let latin1: Vec<_> = PGN.chars().map(|c| c as u8).collect();
    let utf16: Vec<_> = format!("\u{feff}{PGN}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [PGN.into(), format!("\u{feff}{}", PGN.replace('\n', "\r\n")), PGN.replace('\n', "\r")];
    for contents in texts.map(String::into_bytes).into_iter().chain([latin1, utf16]) {
        assert_eq!(book("book.txt", contents).unwrap(), expected);
    }
}

#[test]
fn the_content_shows_where_each_opening_ends() {
    for (name, text) in [
        ("b", "1. e4 e5\n2. Nf3\n\n1. d4 d5"),
        ("b", "1. e4 e5 2.\nNf3 *\n1. d4\nd5 *"),
        ("b.pgn", "e4 e5\nNf3 1-0 d4 d5 0-1"),
        ("b", "e4 e5 Nf3\nd4 d5 *"),
        ("b.pgn", "# One\ne4 e5 Nf3\n# Two\nd4 d5"),
        ("b", "1. e4 e5; 2. Nf3 # Nc6 :(\n1. d4 d5 # Queen's pawn"),
        ("b", "1. e4 {a\nb} e5 Nf3\n1. d4 d5"),
        ("b.pgn", "1. e4 e5 2.\nNf3\n1. d4 d5"),
        ("b.pgn", "e2e4 e7e5 g1f3\nd2d4 d7d5"),
        ("b", "1. e4 e5 2. Nf3\nd2d4 d7d5"),
        ("b", "# Two\ne2e4,e7e5;g1f3 # the first\n\n\"d4\", \"d5\""),
        ("b", "position startpos moves e2e4 e7e5 g1f3\nstartpos moves d2d4 d7d5"),
    ] {
        assert_eq!(book(name, text).unwrap(), ["e2e4 e7e5 g1f3", "d2d4 d7d5"], "{text}");
    }
}

#[test]
fn a_position_may_have_counters_operations_or_moves() {
    for (written, expected) in [
        ("", "0 1"),
        (" 7 30", "7 30"),
        (" 0 0;", "0 1"),
        (r#" c0 "a; hmvc 9; #1"; hmvc 4; fmvn 12; id "x";"#, "4 12"),
        (" bm e4; id x", "0 1"),
        (r#" c4 "a comment";"#, "0 1"),
        (" c3 sharp;", "0 1"),
        (" 0 1 ;D1 9 ;D2 45", "0 1"),
        (" noise 3; fmvn 2;", "0 2"),
        (" c4 Kd7 # a comment", "0 1 c2c4 e8d7"),
        (" 0 9 moves e2e4", "0 9 e2e4"),
        (" 1. e4 Kd7", "0 1 e2e4 e8d7"),
        ("; e2e4; e8d7;", "0 1 e2e4 e8d7"),
    ] {
        let read = book("b.pgn", format!("{ENDGAME} w - -{written}\r\n"));
        assert_eq!(read.unwrap(), [format!("{ENDGAME} w - - {expected}")], "{written}");
    }
    assert_eq!(book("b", "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -\ne4").unwrap(), ["", "e2e4"]);
}

#[test]
fn a_problem_names_the_file_the_line_and_the_cause() {
    for (text, expected) in [
        (
            "[Event \"\"]\r\n\r\n1. e4 e5\r\n2. Nf4 Nf5 *",
            "b:4: move 3 of the opening is \"Nf4\", but no white knight can move to f4",
        ),
        ("1. f3 e5 2. g4 Qh4# 0-1", "b:1: move 4 of the opening is \"Qh4#\", which ends the game"),
        ("1. e4 -- *", "b:1: move 2 of the opening is \"--\""),
        ("1. e4\n{ e5 *\n\n[Event \"\"]\n1. d4 *", "b:2: a comment starts with { and has no }"),
        ("[Event \"\"]\n1. e4 (1. d4\nd5 *", "b:2: a variation starts with ( and has no )"),
        ("1. e4 ) *", "b:1: a ) closes nothing"),
        ("[Event]\n1. e4 *", "b:1: \"[Event]\" is not a tag"),
        ("[Variant \"Chess960\"]\n1. e4 *", "b:1: the game is of the variant \"Chess960\""),
        ("\n[FEN \"8/8/8/8/8/8/8/8 w - -\"]\n*", "b:2: the position \"8/8/8/8/8/8/8/8 w - -\" has no white king"),
        ("e4\n4k3/8/8/8/8/8/2P1P3/4K3 w", "b:2: the position \"4k3/8/8/8/8/8/2P1P3/4K3 w\" is not FEN"),
        ("4k3/8/8/8/8/8/2P1P3/4K3 w - - e2e5;", "b:1: move 1 of the opening is \"e2e5\""),
        ("4k3/8/8/8/8/8/2P1P3/4K3 w - - Ke9; e4;", "b:1: move 1 of the opening is \"Ke9\""),
        ("1. e4 e5\n2. Nf3\nNc6 Bb5", "b:2: the opening starts after move 1"),
        ("[Event \"\"]\n*", "b holds no opening"),
        ("PK\x03\x04", "b is compressed"),
        ("\0\0\0\x01", "b is not UTF-8 text"),
    ] {
        let error = book("b", text).unwrap_err();
        assert!(error.starts_with(expected), "{text}: {error}");
    }
    assert!(book("b.pgn", "e4 e5\nNf3 Nc6\n\nd4 d5").unwrap_err().contains("not clear where this opening ends"));
    assert!(book("b", "e4 e5\nNf3 Nc6 *\nd4 d5\nc4 e6 *").unwrap_err().contains("not clear where"));
    assert!(book("b.pgn", "e4 e5\nNf3 Nc6\n# Two\nd4 d5").unwrap_err().contains("not clear where"));
    assert_eq!(book("b", "1. e4 *\n1. d4 *\n1. c4").unwrap(), ["e2e4", "d2d4", "c2c4"]);
    let error = book("b", "e5\n".repeat(1000)).unwrap_err();
    assert_eq!(error.lines().nth(20), Some("b has more problems, from line 21 on"));
    assert_eq!(error.lines().count(), 21);
}

#[test]
fn a_book_over_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(257 << 20).unwrap();
    assert!(read(&"chess".parse().unwrap(), file.path()).unwrap_err().to_string().contains("is over 256 MiB"));
    assert!(book("b", "?\n".repeat(5_000_001)).unwrap_err().contains("over 5000000 openings"));
}

#[test]
fn a_go_opening_is_a_list_of_vertices() {
    assert_eq!(book("go", "E5 j9, pass\r\nc3 # low\n").unwrap(), ["e5 j9 pass", "c3"]);
    assert!(book("go", "e5\ni5").unwrap_err().starts_with("go:2: move 1 of the opening is \"i5\", but Go has no"));
}

#[test]
fn no_damaged_book_causes_a_panic() {
    let rules = "chess".parse().unwrap();
    let epd = format!("{ENDGAME} w - - c0 \"é\"; hmvc 4;\n{ENDGAME} w - - 0 1 moves 1. e4 $1 e8(Q)");
    let alphabet: Vec<_> = "[]{}()\"\\;$.…%#*/ \n01é".chars().collect();
    let mut rng = Rng::new(1, 0);
    for seed in [PGN, &epd, "1. e4 e5\n2. Nf3 *"].into_iter().cycle().take(6000) {
        let mut letters: Vec<_> = seed.chars().collect();
        for _ in 0..6 {
            let at = rng.next_seed() as usize % letters.len();
            letters[at] = *rng.pick(&alphabet).unwrap();
        }
        let _ = read_chess(&rules, Path::new("b"), &String::from_iter(letters));
    }
}
