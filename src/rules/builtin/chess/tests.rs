use super::ChessPosition;
use crate::random::Rng;
use crate::rules::{Compiled, CompiledPosition, Ending, MoveFault, Opening, Rules, Side};

const START: &str = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 0 1";
const KIWIPETE: &str = "r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R w KQkq - 0 1";
const CASTLES: &str = "r3k2r/8/8/8/8/8/8/R3K2R w KQkq - 0 1";

fn chess() -> Compiled {
    "chess".parse().unwrap()
}

/// Only the last of `moves` may end the game.
fn after(fen: &str, moves: &str) -> ChessPosition {
    let mut position = ChessPosition::from_fen(fen).unwrap();
    for text in moves.split_whitespace() {
        assert_eq!(position.ending(), None, "before {text} in {moves}");
        position.play(position.parse_written(text).unwrap());
    }
    position
}

fn detail(fen: &str, moves: &str) -> Option<String> {
    after(fen, moves).verdict().map(|verdict| verdict.detail.into())
}

fn perft(position: &dyn CompiledPosition, depth: u32) -> usize {
    let moves = position.moves();
    if depth == 1 { moves.len() } else { moves.iter().map(|&legal| perft(&*position.after(legal), depth - 1)).sum() }
}

#[test]
fn perft_gives_the_published_counts() {
    for (fen, depth, count) in [
        (START, 5, 4_865_609),
        (KIWIPETE, 4, 4_085_603),
        ("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8 w - - 0 1", 5, 674_624),
        ("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1 w kq - 0 1", 4, 422_333),
        ("rnbq1k1r/pp1Pbppp/2p5/8/2B5/8/PPP1NnPP/RNBQK2R w KQ - 1 8", 4, 2_103_487),
        ("r4rk1/1pp1qppp/p1np1n2/2b1p1B1/2B1P1b1/P1NP1N2/1PP1QPPP/R4RK1 w - - 0 10", 4, 3_894_594),
    ] {
        assert_eq!(perft(&*chess().starting_from(fen).unwrap().start(), depth), count, "{fen}");
    }
}

#[test]
fn each_ending_has_its_detail() {
    assert_eq!(after(START, "f3 e5 g4 Qh4").ending(), Some(Ending::Win(Side::O)));
    assert_eq!(after("7k/8/6K1/8/8/8/8/5Q2 w - -", "Qf7").ending(), Some(Ending::Draw));
    for (fen, moves, expected) in [
        (START, "f3 e5 g4 Qh4", "checkmate"),
        ("7k/8/6K1/8/8/8/8/5Q2 w - -", "Qf7", "stalemate"),
        (START, "Nf3 Nf6 Ng1 Ng8 Nf3 Nf6 Ng1 Ng8", "repetition"),
        ("7k/8/6K1/8/8/8/8/R7 w - - 98 80", "Ra2 Kg8", "fifty_moves"),
        ("7k/8/6K1/8/8/8/8/R7 w - - 99 80", "Ra8", "checkmate"),
        ("7k/8/8/8/8/8/1r6/KN6 w - -", "Kxb2", "insufficient_material"),
        ("5b1k/8/8/8/8/8/1r6/K1B5 w - -", "Kxb2", "insufficient_material"),
    ] {
        assert_eq!(detail(fen, moves).as_deref(), Some(expected), "{fen} {moves}");
        assert!(after(fen, moves).duplicate().moves().is_empty());
    }
    assert_eq!(detail("4b2k/8/8/8/8/8/1r6/K1B5 w - -", "Kxb2"), None);
}

#[test]
fn positions_are_the_same_only_if_they_allow_the_same_moves() {
    let there_and_back = "Kd8 Kd1 Ke8 Ke1 Kd8 Kd1 Ke8 Ke1";
    let moves = format!("a4 {there_and_back}");
    // No pawn can capture, a pinned pawn cannot, and a bishop that can go to the square does not count.
    for fen in ["4k3/8/8/8/8/8/P7/4K3 w - -", "4kb2/8/8/8/8/8/P7/4K3 w - -"] {
        assert_eq!(detail(fen, &moves).as_deref(), Some("repetition"), "{fen}");
    }
    let pinned = "1k6/8/8/8/1p6/8/P7/1R2K3 w - -";
    assert_eq!(detail(pinned, "a4 Kc8 Kd1 Kb8 Ke1 Kc8 Kd1 Kb8 Ke1").as_deref(), Some("repetition"));

    let can_capture = "4k3/8/8/8/1p6/8/P7/4K3 w - -";
    assert_eq!(detail(can_capture, &moves), None);
    assert_eq!(detail(can_capture, &format!("{moves} Kd8")).as_deref(), Some("repetition"));

    let losing_rights = "Rg1 Rg8 Rh1 Rh8 Rg1 Rg8 Rh1 Rh8 Rg1";
    assert_eq!(detail(CASTLES, losing_rights), None);
    assert_eq!(detail(CASTLES, &format!("{losing_rights} Rg8")).as_deref(), Some("repetition"));

    // White's king loses a move, so the placement comes three times but with either side to move.
    assert_eq!(detail("4k3/8/8/8/8/8/P7/4K3 w - -", "Kd1 Kd8 Kd2 Ke8 Ke1 Kd8 Kd1 Ke8 Ke1"), None);
}

#[test]
fn a_side_can_win_if_some_mate_by_it_is_possible() {
    for (placement, can_win) in [
        ("q6k/8/8/8/8/8/8/1K6", false),
        ("q6k/8/8/8/8/8/8/1KN5", false),
        ("r6k/8/8/8/8/8/8/1KN5", true),
        ("7k/8/8/8/8/8/8/1KNN4", true),
        ("r6k/8/8/8/8/8/8/1KB5", false),
        ("n6k/8/8/8/8/8/8/1KB5", true),
        ("7k/p7/8/8/8/8/8/1KB5", true),
        ("q6k/8/8/8/8/8/7P/1K6", true),
    ] {
        assert_eq!(after(&format!("{placement} w - -"), "").can_win(Side::X), can_win, "{placement}");
    }
}

#[test]
fn a_move_has_several_spellings_and_one_notation() {
    for (fen, spellings, canonical) in [
        (CASTLES, "e1g1 e1h1 O-O 0-0 o-o E1G1", "e1g1"),
        (CASTLES, "e1c1 e1a1 O-O-O 0-0-0", "e1c1"),
        ("r3k2r/8/8/8/8/8/8/4K3 b kq -", "e8g8 e8h8 O-O", "e8g8"),
        ("7k/4P3/8/8/8/8/8/K7 w - -", "e7e8q E7E8Q", "e7e8q"),
        ("k7/8/8/8/8/8/7K/4R3 w - -", "e1h1", "e1h1"),
    ] {
        for text in spellings.split(' ') {
            assert_eq!(chess().notation(after(fen, "").parse(text).unwrap()), canonical);
        }
    }
}

#[test]
fn a_refused_move_says_why() {
    let promoting = "7k/4P3/8/8/8/8/8/K7 w - -";
    for (fen, text, why) in [
        (START, "e3e4", "no piece on e3"),
        (START, "e7e5", "the pawn on e7 is black"),
        (START, "e2e5", "the pawn on e2 cannot move to e5"),
        (START, "e2e2", "cannot move to e2"),
        (START, "a1a3", "the piece on a2 is in the way"),
        (START, "b1d2", "a white piece is on d2"),
        (START, "e2e4q", "only a pawn that reaches the last rank"),
        (START, "e1g1", "between the king and the rook"),
        (promoting, "e7e8", "needs a piece, as in e7e8q"),
        (promoting, "e7e8k", "to a queen, rook, bishop or knight"),
        (promoting, "O-O", "right to castle"),
        ("4r2k/8/8/8/8/8/4N3/4K3 w - -", "e2c3", "leaves the king in check"),
        ("7k/8/8/8/8/8/8/4K2R b K -", "h8h7", "leaves the king in check"),
        ("k3r3/8/8/8/8/8/8/4K2R w K -", "e1g1", "out of check"),
        ("k4r2/8/8/8/8/8/8/4K2R w K -", "e1h1", "through check"),
        ("8/8/8/K2pP2r/8/8/8/7k w - d6", "e5d6", "leaves the king in check"),
    ] {
        let error = after(fen, "").parse(text).unwrap_err();
        assert!(error.fault == MoveFault::Illegal && error.why.contains(why), "{text}: {error:?}");
    }
    for text in ["", "e4", "Nf3", "0000", "(none)", "e2e9", "i2i4", "e2e4x", "e2e4qq", "é2e4"] {
        assert_eq!(after(START, "").parse(text).unwrap_err().fault, MoveFault::Malformed, "{text}");
    }
}

#[test]
fn san_is_read_loosely_and_written_strictly() {
    let queens = "1k6/8/8/8/4Q2Q/8/8/K6Q w - -";
    let bishop_or_pawn = "4k3/8/8/8/8/2p5/1P1B4/4K3 w - -";
    for (fen, spellings, san) in [
        (START, "Nf3 Ngf3 N1f3 Ng1f3 Ng1-f3 g1f3 G1F3 nf3 Nf3!? Nxf3+", "Nf3"),
        (START, "Nc3 b1c3 B1C3", "Nc3"),
        (START, "e4 Pe4 e2-e4 e2e4", "e4"),
        (CASTLES, "O-O 0-0 O-O+ e1g1 e1h1 Ke1g1", "O-O"),
        ("7k/4P3/8/8/8/8/8/K7 w - -", "e8=Q e8Q e8q e8(Q) e7e8q e8=Q+", "e8=Q+"),
        ("7k/8/8/3pP3/8/8/8/K7 w - d6", "exd6 ed6 exd6e.p. e5d6", "exd6"),
        (bishop_or_pawn, "bxc3", "bxc3"),
        (bishop_or_pawn, "Bxc3", "Bxc3"),
        (queens, "Qh4e1", "Qh4e1"),
        (queens, "Qee1", "Qee1"),
        (queens, "Q1e1", "Q1e1"),
        ("4r2k/8/8/8/8/8/4N3/1N2K3 w - -", "Nc3 Nbc3", "Nc3"),
        ("7k/8/6K1/8/8/8/8/R7 w - -", "Ra8", "Ra8#"),
    ] {
        let position = after(fen, "");
        for text in spellings.split(' ') {
            assert_eq!(position.san(position.parse_written(text).unwrap()), san, "{text}");
        }
    }
    for (fen, text, why) in [
        (queens, "Qe1", "could be the move from h1 or from e4"),
        (START, "Nf4", "no white knight can move to f4"),
        (START, "e5", "no white pawn can move to e5"),
        (START, "hello", "not a move"),
        ("7k/4P3/8/8/8/8/8/K7 w - -", "e8", "needs a piece"),
        ("4r2k/8/8/8/8/8/4N3/4K3 w - -", "Nc3", "leaves the king in check"),
    ] {
        let error = after(fen, "").parse_written(text).unwrap_err();
        assert!(error.why.contains(why), "{text}: {error:?}");
    }
}

#[test]
fn a_start_position_has_one_canonical_form() {
    let after_e4 = "rnbqkbnr/pppppppp/8/8/4P3/8/PPPP1PPP/RNBQKBNR b KQkq";
    let rules = chess().starting_from(&format!(" {after_e4}  e3 0 0\r")).unwrap();
    assert_eq!(rules.start_position().unwrap(), format!("{after_e4} - 0 1"));
    assert_eq!(rules.mover_at(0), Side::O);
    for fen in [KIWIPETE, "7k/8/8/3pP3/8/8/8/K7 w - d6 0 31"] {
        assert_eq!(chess().starting_from(fen).unwrap().start_position(), Some(fen));
    }
    for usual in [START, START.trim_end_matches(" 0 1")] {
        assert_eq!(chess().starting_from(usual).unwrap().start_position(), None);
    }
}

#[test]
fn an_impossible_position_is_refused_with_the_cause() {
    for (fen, why) in [
        ("", "4 or 6 fields"),
        ("7k/8/8/8/8/8/8/KR6 w - - 0", "4 or 6 fields"),
        ("7k/8/8/8/8/8/KR6 w - -", "7 ranks"),
        ("7k/8/8/8/8/8/8/KR7 w - -", "9 squares on rank 1"),
        ("7k/8/8/8/8/8/8/KX6 w - -", "\"X\" on rank 1"),
        ("7k/8/8/8/8/8/8/1R6 w - -", "no white king"),
        ("k6k/8/8/8/8/8/8/KR6 w - -", "2 black kings"),
        ("7k/8/8/8/8/8/8/KP6 w - -", "white pawn on b1"),
        ("7k/8/8/8/8/P7/PPPPPPPP/K7 w - -", "9 white pawns"),
        ("7k/8/8/8/8/8/PPPPPPPP/KQQ5 w - -", "than promotions could give"),
        ("8/8/8/8/8/8/k7/K6R w - -", "next to each other"),
        ("7k/8/8/8/8/8/8/K6R w - -", "black king in check on the other side's turn"),
        ("7k/8/8/8/8/1n6/2n5/K7 w - -", "no one move can give"),
        ("7k/8/8/8/8/8/8/r2K3r w - -", "no one move can give"),
        ("7k/8/8/8/8/8/8/KR6 x - -", "side to move"),
        ("7k/8/8/8/8/8/8/KR6 w K -", "king on e1 and a rook on h1"),
        ("rkr5/8/8/8/8/8/8/RKR5 w CAca -", "Chess960"),
        ("rkr5/8/8/8/8/8/8/RKR5 w KQkq -", "Chess960"),
        ("7k/8/8/8/8/8/8/KR6 w - e6", "en-passant square e6"),
        ("7k/8/8/8/8/8/8/KR6 w - - -1 1", "halfmove clock"),
        ("7k/8/8/8/8/8/8/KR6 w - - 0 x", "move number"),
        ("7k/8/8/8/8/8/8/KR6 w - - 100 90", "fifty moves"),
        ("R6k/8/6K1/8/8/8/8/8 b - -", "checkmate"),
        ("7k/8/8/8/8/8/8/K7 w - -", "material"),
    ] {
        let error = Opening::set_up(&Rules::Compiled(chess()), fen).err().unwrap().to_string();
        assert!(error.contains(why), "{fen}: {error}");
    }
}

/// Plays a few random moves, and checks that each can be read back from both of its notations.
fn play_on(mut position: ChessPosition, rng: &mut Rng) {
    let rules = chess();
    for _ in 0..6 {
        let moves = position.duplicate().moves();
        for &legal in &moves {
            assert_eq!(position.parse(&rules.notation(legal)), Ok(legal));
            assert_eq!(position.parse_written(&position.san(legal)), Ok(legal));
        }
        let Some(&legal) = rng.pick(&moves) else { return };
        position.evaluation();
        position.play(legal);
    }
}

#[test]
fn no_damaged_position_or_move_causes_a_panic() {
    let seeds =
        [KIWIPETE, CASTLES, "8/8/1k6/2b5/2pP4/8/5K2/8 b - d3 0 1", "n1n5/PPPk4/1K6/8/8/8/5ppp/5N1N w - - 99 65535"];
    let alphabet: Vec<_> = "KQRBNPkqrbnp0123456789/ -wacdeghxO=+é".chars().collect();
    let mut rng = Rng::new(1, 0);
    let mut accepted = 0;
    for _ in 0..40_000 {
        let mut letters: Vec<_> = rng.pick(&seeds).unwrap().chars().collect();
        for _ in 0..=rng.next_seed() % 3 {
            let [first, second] = [(); 2].map(|()| rng.next_seed() as usize % letters.len());
            if rng.coin() {
                letters.swap(first, second);
            } else {
                letters[first] = *rng.pick(&alphabet).unwrap();
            }
        }
        let Ok(position) = ChessPosition::from_fen(&String::from_iter(letters)) else { continue };
        accepted += 1;
        let fen = position.fen_unless_usual();
        assert_eq!(ChessPosition::from_fen(fen.as_ref().unwrap()).unwrap().fen_unless_usual(), fen);
        for length in (0..8).cycle().take(40) {
            let text: String = (0..length).map(|_| rng.pick(&alphabet).unwrap()).collect();
            for legal in [position.parse(&text), position.parse_written(&text)].into_iter().flatten() {
                assert!(position.duplicate().moves().contains(&legal), "{fen:?} {text}");
            }
        }
        play_on(position, &mut rng);
    }
    assert!(accepted > 1000, "{accepted}");
}

#[test]
fn the_board_has_a_piece_for_each_letter() {
    let board = after(START, "e4").board();
    assert_eq!(board.rows.join("/"), "rnbqkbnr/pppppppp/......../......../....P.../......../PPPP.PPP/RNBQKBNR");
    let drawing = board.drawing.unwrap();
    let bishop = drawing.pieces.iter().find(|piece| piece.mark == 'B').unwrap();
    assert_eq!((bishop.side, &*bishop.glyph), (Some(Side::X), "♗"));
}
