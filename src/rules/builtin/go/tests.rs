use std::collections::HashSet;

use crate::random::Rng;
use crate::rules::{Compiled, CompiledPosition, Ending, MoveFault, Side};

fn after(spec: &str, moves: &str) -> Box<dyn CompiledPosition> {
    let mut position = spec.parse::<Compiled>().unwrap().start();
    for text in moves.split_whitespace() {
        assert_eq!(position.ending(), None, "before {text}");
        position.play(position.parse(text).unwrap_or_else(|error| panic!("{text}: {error:?}")));
    }
    position
}

fn refusal(spec: &str, moves: &str, text: &str) -> String {
    let position = after(spec, moves);
    let rules: Compiled = spec.parse().unwrap();
    assert!(!rules.notations(&position.moves()).contains(&text.into()));
    position.parse(text).unwrap_err().why
}

#[test]
fn columns_skip_i() {
    let rules: Compiled = "go:size=25".parse().unwrap();
    for (text, canonical) in [("H1", "h1"), (" J10 ", "j10"), ("z25", "z25"), ("PASS", "pass")] {
        assert_eq!(rules.notation(rules.start().parse(text).unwrap()), canonical);
    }
    let board = after("go:size=9", "j1").board();
    assert_eq!(board.rows[8], "........X");
    assert_eq!(board.drawing.unwrap().columns, "abcdefghj");

    for (text, fault, why) in [
        ("i5", MoveFault::Malformed, "no column i"),
        ("5a", MoveFault::Malformed, "from a1 to j9"),
        ("k1", MoveFault::Illegal, "off the board (a1 to j9)"),
        ("a99", MoveFault::Illegal, "off the board"),
        ("j1", MoveFault::Illegal, "taken"),
    ] {
        let error = after("go:size=9", "j1").parse(text).unwrap_err();
        assert!(error.fault == fault && error.why.contains(why), "{text}: {error:?}");
    }
}

#[test]
fn suicide_is_illegal_but_a_capture_gives_a_liberty() {
    assert!(refusal("go:size=5", "a2 pass b1", "a1").contains("suicide"));
    assert!(refusal("go:size=5", "a2 a1 b2 pass c1", "b1").contains("suicide"));
    let rows = after("go:size=3", "a2 a3 b1 b2 pass c1 pass a1").board().rows;
    assert_eq!(rows, ["O..", ".O.", "O.O"]);
}

#[test]
fn a_ko_may_be_retaken_only_once_the_board_has_changed() {
    let taken = "a2 b2 b1 c1 e5 a1";
    assert!(refusal("go:size=5", taken, "b1").contains("earlier position"));
    assert_eq!(after("go:size=5", &format!("{taken} e4 d5 b1")).board().rows[4], ".XO..");
}

#[test]
fn superko_forbids_a_repetition_that_simple_ko_allows() {
    // Black gives up two stones, and would then take back one.
    assert!(refusal("go:size=5", "b1 a2 c2 b2 d1 e5 a1 c1", "b1").contains("earlier position"));
    // Here the last move would capture three stones.
    assert!(refusal("go:size=2", "a1 b2 b1 a2 a1 b1", "a1").contains("earlier position"));
}

#[test]
fn the_score_is_the_area_and_shared_points_count_for_nobody() {
    let walls = "b1 d1 b2 d2 b3 d3 b4 d4 b5 d5 pass pass";
    let verdict = after("go:size=5,komi=0.5", walls).verdict().unwrap();
    assert_eq!((verdict.ending, &*verdict.detail), (Ending::Win(Side::O), "area"));
    assert_eq!(verdict.why, "White leads by 0.5 (Black's area 10, White's 10, komi 0.5)");
    assert_eq!(after("go:size=5,komi=0", walls).ending(), Some(Ending::Draw));
    assert_eq!(after("go:size=5,komi=-1", walls).ending(), Some(Ending::Win(Side::X)));

    // In seki each side has one eye, which counts, and they share c1, which does not.
    let seki = "a2 e2 b2 d2 b1 d1 c2 c3 a3 d3 b3 e3 a4 c4 b4 d4 a5 e4 b5 c5 pass d5 pass e5 pass pass";
    assert!(after("go:size=5", seki).verdict().unwrap().why.contains("Black's area 11, White's 13"));

    // A stone that was not captured lives, and spoils the territory around it.
    let invaded = "b1 d1 b2 d2 b3 d3 b4 d4 b5 d5 e3 pass pass";
    assert!(after("go:size=5", invaded).verdict().unwrap().why.contains("Black's area 11, White's 5"));
    assert!(after("go", "pass pass").verdict().unwrap().why.contains("Black's area 0, White's 0"));
}

#[test]
fn a_game_without_two_passes_is_scored_at_the_move_limit() {
    let rules: Compiled = "go:size=4".parse().unwrap();
    let mut rng = Rng::new(1, 0);
    let mut position = rules.start();
    let mut plies = 0;
    while let Some((&pass, stones)) = position.moves().split_last() {
        position.play(*rng.pick(stones).unwrap_or(&pass));
        plies += 1;
    }
    assert_eq!((plies, &*position.verdict().unwrap().detail), (320, "move_limit"));
}

/// The rows after a stone is put on an empty point, worked out without the rules' own code. `None` for suicide.
fn plainly_after(rows: &[String], (row, column): (usize, usize), own: u8) -> Option<Vec<String>> {
    let mut cells: Vec<_> = rows.iter().map(|row| row.clone().into_bytes()).collect();
    cells[row][column] = own;
    let points = || (0..rows.len()).flat_map(|row| (0..rows.len()).map(move |column| (row, column)));
    for colour in [b'X' + b'O' - own, own] {
        let mut breathing: HashSet<_> = points().filter(|&(row, column)| cells[row][column] == b'.').collect();
        while let Some(stone) = points().find(|&(row, column)| {
            let touches = |&(y, x): &(usize, usize)| y.abs_diff(row) + x.abs_diff(column) == 1;
            cells[row][column] == colour && !breathing.contains(&(row, column)) && breathing.iter().any(touches)
        }) {
            breathing.insert(stone);
        }
        for (row, column) in points().filter(|point| !breathing.contains(point)) {
            if cells[row][column] == colour {
                cells[row][column] = b'.';
            }
        }
    }
    (cells[row][column] == own).then(|| cells.into_iter().map(|row| String::from_utf8(row).unwrap()).collect())
}

#[test]
fn random_games_agree_with_a_plain_reading_of_the_rules() {
    let mut rng = Rng::new(2, 0);
    let mut repetitions = 0;
    for size in (2..=4).cycle().take(240) {
        let rules: Compiled = format!("go:size={size}").parse().unwrap();
        let mut position = rules.start();
        let mut seen = HashSet::new();
        while let Some(&chosen) = rng.pick(&position.moves()) {
            let rows = position.board().rows;
            seen.insert(rows.clone());
            let points = (0..size).rev().flat_map(|row| (0..size).map(move |column| (row, column)));
            let empty = points.filter(|&(row, column)| rows[row].as_bytes()[column] == b'.');
            let mark = position.to_move().mark() as u8;
            let mut expected: Vec<_> = empty.filter_map(|point| plainly_after(&rows, point, mark)).collect();
            repetitions += expected.extract_if(.., |next| seen.contains(next)).count();
            expected.push(rows);

            let found: Vec<_> = position.moves().into_iter().map(|legal| position.after(legal).board().rows).collect();
            assert_eq!(found, expected);
            position.play(chosen);
        }
    }
    assert!(repetitions > 20, "{repetitions}");
}
