//! `referee watch`.

use referee::proto::{CreateGameRequest, Player};

use crate::support::{Server, run};

#[tokio::test]
async fn it_follows_a_game_to_its_end_and_shows_names_as_text() {
    let server = Server::start(&[]);
    let player = |name: &str| Some(Player { name: name.into(), bot: "minimax".into() });
    let request = CreateGameRequest { player1: player("\x1b[2Jeve"), player2: player("bob"), ..Default::default() };
    let id = server.client().await.create_game(request).await.unwrap().into_inner().game.unwrap().id;
    let watched = run(&["watch", &id, "--server", &server.url]).success();
    assert!(
        watched.stdout.contains("X (blue): \\u{1b}[2Jeve\n") && watched.stdout.contains("9. X plays"),
        "{}",
        watched.stdout
    );
    assert_eq!(watched.last_line(), "Result: a draw: the board is full");

    run(&["watch", "nonsense", "--server", &server.url]).assert_fails(1, "GAME_NOT_FOUND");
    let url = server.url.clone();
    drop(server);
    run(&["watch", &id, "--server", &url]).assert_fails(1, "cannot connect");
}
