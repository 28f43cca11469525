//! Draws: what fixes them, and what does not.

use referee::proto::{CreateGameRequest, Side};

use super::*;

/// Rolls at each of these plies of a game of pig, and returns the dice.
async fn dice(game: &TableGame, plies: std::ops::Range<u32>) -> Vec<u32> {
    let mut dice = Vec::new();
    for ply in plies {
        let player = game.game.get().await.current_turn.unwrap().side as usize - 1;
        let board = game.submit(player, "roll", ply).await.board.unwrap();
        dice.extend(&board.drawing.unwrap().panels[0].dice);
    }
    dice
}

#[tokio::test]
async fn a_seed_repeats_the_draws_even_through_a_crash_and_no_two_unseeded_games_share_them() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let seeded = |seed| CreateGameRequest { seed, ..table("pig:target=999", &["", ""]) };
    let mut all = Vec::new();
    for seed in [Some(7), Some(8), None, None] {
        all.push(dice(&TableGame::create(&server, seeded(seed)).await, 0..20).await);
        assert_eq!(all.iter().filter(|dice| Some(*dice) == all.last()).count(), 1);
    }

    let mut again = TableGame::create(&server, seeded(Some(7))).await;
    let before_the_crash = dice(&again, 0..9).await;
    assert_eq!(again.game.get().await.seed, None);
    let server = workdir.crash(server, &[]);
    again.game.switch_to(&server).await;
    assert_eq!([before_the_crash, dice(&again, 9..20).await].concat(), all[0]);
}

#[tokio::test]
async fn minimax_cannot_see_the_dice_and_still_beats_random() {
    let server = Server::start(&[]);
    let mut wins = 0;
    let mut lost_turns = 0;
    for seed in 0..6 {
        let request = CreateGameRequest { seed: Some(seed), ..table("pig:target=30", &["minimax", "random"]) };
        let game = TableGame::create(&server, request).await.game;
        wins += u32::from(game.outcome().await.winner() == Side::X);
        let moves = game.get().await.moves;
        let is_a_one = |pair: &&[referee::proto::Move]| {
            pair[0].side() == Side::X && pair[0].notation == "roll" && pair[1].side() == Side::O
        };
        lost_turns += moves.windows(2).filter(is_a_one).count();
    }
    assert!(wins >= 4, "{wins}");
    assert!(lost_turns > 0);
}

#[tokio::test]
async fn the_number_of_players_must_fit_the_rules() {
    let (server, _workdir) = serve_round_game("game.sides = 1");
    let client = server.client().await;
    for (rules, count, message) in [
        ("tictactoe", 3, "more_players: tictactoe is for 2 players, not 3"),
        ("tron", 5, "tron is for 2 to 4 players, not 5"),
        ("pig", 9, "at most 8 players"),
        ("round", 2, "player2: round is for 1 player, not 2"),
    ] {
        refused(TestGame::try_create(&client, table(rules, &vec![""; count])).await, "INVALID_FIELD")
            .assert_says(message);
    }

    let solo = TestGame::create(&server, table("round", &["random"])).await;
    let outcome = solo.outcome().await;
    assert_eq!(outcome.message, "random (X) scores -1: on points");
    assert!(!outcome.draw);
    assert_eq!(solo.get().await.player2, None);
}

#[tokio::test]
async fn a_random_assignment_gives_each_player_its_own_side_and_token() {
    let (server, _workdir) = serve_round_game("");
    let mut first_players_sides = std::collections::BTreeSet::new();
    for seed in 0..12 {
        let request = CreateGameRequest {
            seed: Some(seed),
            random_assignment: true,
            ..table("round", &["random", "random", ""])
        };
        let game = TableGame::create(&server, request).await;
        let created = &game.game.created;
        first_players_sides.insert(created.player1.as_ref().unwrap().side);
        for _ in 0..2 {
            let turn = game.turn(2).await;
            assert_eq!(turn.side, created.more_players[0].side);
            game.submit(2, "go", turn.ply).await;
        }
        let seats = [created.player1.as_ref().unwrap(), created.player2.as_ref().unwrap(), &created.more_players[0]];
        assert_eq!(seats[game.game.outcome().await.winning_player as usize - 1].side(), Side::X);
        assert_eq!(game.game.get().await.more_players[0].side, created.more_players[0].side);
    }
    assert_eq!(first_players_sides.len(), 3);
}
