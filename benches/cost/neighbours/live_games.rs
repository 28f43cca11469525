//! A client that lists finished games over and over, while 100,000 others are live.

use futures_util::future::join_all;
use referee::proto::{GameState, ListGamesRequest, ListGamesResponse};

use super::answers::Answers;
use super::scene::Scene;
use crate::games::{Game, IN_FLIGHT, repeat};

const LIVE: usize = 100_000;
const PAGE: usize = 50;

pub async fn run(scene: &Scene<'_>) {
    let live = scene.scaled_games(LIVE);
    let create = |mut client, _| async move { drop(Game::new(&mut client).await) };
    repeat(&scene.server.client().await, live, 4 * IN_FLIGHT, create).await;
    // By its return, the players have finished more than a page of games.
    scene.begin().await;

    let answers = Answers::default();
    let repeat_list = async |_| {
        let mut client = scene.server.client().await;
        while scene.has_time_left() {
            let request = ListGamesRequest { state: GameState::Finished.into(), ..Default::default() };
            answers.count(client.list_games(request)).await.inspect(check);
        }
    };
    join_all((0..scene.scale).map(repeat_list)).await;
    answers.report(scene, &format!("ListGames with {live} live games, {} at a time", scene.scale));
}

fn check(page: &ListGamesResponse) {
    assert_eq!(page.games.iter().map(|game| game.state()).collect::<Vec<_>>(), [GameState::Finished; PAGE]);
    assert!(page.games.is_sorted_by(|newer, older| newer.id > older.id), "a list is not newest first");
}
