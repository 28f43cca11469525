//! Tests Lasker Morris against the CS4341 Game Referee's verdicts on seeded random games.

use std::collections::BTreeSet;

use serde_json::Value;

use super::*;
use crate::rules::MoveFault;

fn cases(lines: &str) -> Vec<Value> {
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn games() -> Vec<Value> {
    cases(include_str!("../../../../tests/data/laskermorris/games.jsonl"))
}

/// Plays `moves`, and calls `visit` with the position before each move.
fn replay(moves: &Value, mut visit: impl FnMut(&dyn CompiledPosition)) -> Box<dyn CompiledPosition> {
    let mut position = LaskerMorris.start();
    for text in moves.as_array().unwrap().iter().map(|text| text.as_str().unwrap()) {
        visit(&*position);
        let legal = position.parse(text).unwrap();
        assert_eq!(LaskerMorris.notation(legal), text);
        position.play(legal);
    }
    position
}

#[test]
fn every_game_has_the_recorded_move_counts_and_result() {
    assert_eq!(games().len(), 120);
    for game in games() {
        let mut counts = Vec::new();
        let verdict = replay(&game["moves"], |position| counts.push(position.moves().len())).verdict().unwrap();
        assert_eq!(Value::from(counts), game["legal_counts"]);
        let result = match verdict.ending {
            Ending::Win(side) => side.colour(),
            Ending::Draw => "draw",
        };
        let detail = match game["reason"].as_str().unwrap() {
            "fewer than 3 stones" => "too_few_stones",
            "no capture in 20 plies" => "no_capture",
            _ => "no_legal_move",
        };
        assert_eq!(result, game["result"].as_str().unwrap());
        assert_eq!(verdict.detail, detail);
    }
}

#[test]
fn every_illegal_move_is_refused_with_the_message_for_its_reason() {
    let words = [
        ("captures from a mill", "is in a mill"),
        ("captures own stone", "captures its own stone"),
        ("captures without a mill", "without completing a mill"),
        ("hand empty", "hand is empty"),
        ("mill without capture", "must capture"),
        ("no such point to capture", "whose capture"),
        ("no such source", "whose source"),
        ("no such target", "whose target"),
        ("not adjacent", "not adjacent"),
        ("not own stone", "it has no stone on"),
        ("nothing to capture there", "no stone to capture"),
        ("target occupied", "is taken"),
        ("wrong hand", "the other hand"),
    ];
    let cases = cases(include_str!("../../../../tests/data/laskermorris/illegal.jsonl"));
    assert_eq!(cases.len(), 130);
    for case in cases {
        let error = replay(&case["after"], |_| ()).parse(case["move"].as_str().unwrap()).unwrap_err();
        let named: Vec<_> =
            words.iter().filter(|(_, words)| error.why.contains(words)).map(|(fault, _)| *fault).collect();
        assert_eq!(error.fault, MoveFault::Illegal, "{}: {}", case["move"], error.why);
        assert_eq!(named, [case["why"].as_str().unwrap()], "{}: {}", case["move"], error.why);
    }
}

#[test]
fn perft_from_the_start() {
    fn perft(position: &dyn CompiledPosition, depth: u32) -> usize {
        let moves = position.moves();
        if depth == 1 {
            moves.len()
        } else {
            moves.into_iter().map(|legal| perft(&*position.after(legal), depth - 1)).sum()
        }
    }
    assert_eq!([1, 2, 3, 4].map(|depth| perft(&*LaskerMorris.start(), depth)), [24, 552, 13_552, 319_176]);
}

#[test]
fn the_validator_accepts_exactly_what_the_generator_gives() {
    let every_text: Vec<_> =
        WORDS.iter().flat_map(|a| WORDS.iter().flat_map(move |b| WORDS.map(|c| format!("{a} {b} {c}")))).collect();
    let mut visited = 0;
    for game in games() {
        replay(&game["moves"], |position| {
            let generated: BTreeSet<_> = position.moves().into_iter().collect();
            assert!(generated.iter().all(|&legal| position.parse(&LaskerMorris.notation(legal)) == Ok(legal)));
            // Trying every text is slow, so that is done for a sample.
            visited += 1;
            if visited % 100 == 0 {
                assert_eq!(
                    every_text.iter().filter_map(|text| position.parse(text).ok()).collect::<BTreeSet<_>>(),
                    generated
                );
            }
        });
    }
}

#[test]
fn text_that_is_not_three_words_is_malformed() {
    for text in ["", "h1 d1", "h1 d1 r0 r0", "I am thinking", "h1,d1,r0", "é d1 r0"] {
        assert_eq!(LaskerMorris.start().parse(text).unwrap_err().fault, MoveFault::Malformed, "{text}");
    }
}

#[test]
fn the_board_shows_only_its_points_and_both_hands() {
    let board = replay(&serde_json::json!(["h1 a1 r0", "h2 d7 r0", "a1 a4 r0"]), |_| ()).board();
    assert_eq!(board.rows, [".  O  .", " . . . ", "  ...  ", "X.. ...", "  ...  ", " . . . ", ".  .  ."]);
    assert_eq!(board.hands, Some(SidePair { x: 9, o: 9 }));
}
