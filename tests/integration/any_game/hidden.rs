//! Views of a hidden game. `tests/python/test_secrets.py` searches every call for leaks.

use referee::proto::{Game, GetGameRequest, Side, Status};

use super::*;

async fn view(game: &TableGame, seat_token: &str, view_as: Side) -> Result<Game, Status> {
    let request =
        GetGameRequest { game_id: game.game.id.clone(), seat_token: seat_token.into(), view_as: view_as.into() };
    Ok(game.game.client.clone().get_game(request).await?.into_inner().game.unwrap())
}

fn ships_shown(game: &Game) -> usize {
    game.board.as_ref().unwrap().rows.concat().matches('#').count()
}

#[tokio::test]
async fn each_side_sees_its_own_fleet_and_the_end_opens_all_without_the_script() {
    let workdir = Workdir::new();
    let server = workdir.serve(&[]);
    let mut game = TableGame::create(&server, table("battleship", &["", ""])).await;
    game.submit(1, FLEET, 1).await;
    game.submit(0, FLEET, 0).await;
    game.submit(0, "A1", 2).await;

    let public = view(&game, "", Side::Unspecified).await.unwrap();
    assert_eq!(notations(&public), ["fleet", "fleet", "a1 hit"]);
    assert_eq!(ships_shown(&public), 0);
    let own = view(&game, &game.tokens[0], Side::Unspecified).await.unwrap();
    assert_eq!(notations(&own), [FLEET, "fleet", "A1"]);
    assert_eq!(ships_shown(&own), 17);
    refused(view(&game, &game.tokens[0], Side::O).await, "INVALID_FIELD").assert_says("until the game has ended");
    refused(view(&game, "", Side::A).await, "INVALID_FIELD").assert_says("not one of this game's sides");

    let turn = game.turn(1).await;
    let new_moves: Vec<_> = turn.new_moves.iter().map(|new| (new.ply, new.side(), &*new.notation)).collect();
    assert_eq!(new_moves, [(0, Side::X, "fleet"), (1, Side::O, FLEET), (2, Side::X, "a1 hit")]);

    game.resign(1).await.unwrap();
    let server = workdir.crash(server, &[]);
    game.game.switch_to(&server).await;
    let replay = view(&game, "", Side::O).await.unwrap();
    assert_eq!(notations(&replay), [FLEET, FLEET, "A1"]);
    assert_eq!(ships_shown(&replay), 16);
}

#[tokio::test]
async fn without_announce_the_others_get_an_empty_move() {
    let (server, _workdir) = serve_round_game("game.hidden = true");
    let game = TableGame::create(&server, table("round", &["", ""])).await;
    game.submit(0, "go", 0).await;
    let turn = game.turn(1).await;
    assert_eq!(turn.history, [""]);
    assert_eq!(turn.last_move, "");
    assert_eq!(turn.history_sides, [Side::X as i32]);
}
