//! Draining: a team's bot finishes its games and takes no more, so that the team can update it.

use referee::proto::play_request::Message;
use referee::proto::play_response::Update;
use referee::proto::{Drain, EndReason, GetLadderBotRequest, Hello};
use rustix::process::Signal;

use super::{join, new_team, next_turn, resign_next, workdir_with};
use crate::support::*;

const NONSTOP: &str = "timeout = '10m'\npause = 0\nbots = ['random']";

/// Waits for `drained`. Panics if the bot is given a turn first.
async fn await_drained(stream: &mut PlayStream) {
    loop {
        match stream.next().await.unwrap() {
            Update::Drained(_) => return,
            update => assert!(!matches!(update, Update::Turn(_)), "{update:?}"),
        }
    }
}

#[tokio::test]
async fn a_stream_that_drains_gets_the_rest_of_its_pairing_and_no_more() {
    let workdir = workdir_with(NONSTOP);
    let (server, organizer) = workdir.serve_contest(&[]).await;
    let mut alice = join(&new_team(&server, &organizer, "alice").await, "alice").await;
    let first = next_turn(&mut alice).await;
    alice.send(Message::Drain(Drain {}));
    alice.send(resignation(seat_id(&first.game_id, first.side())));
    assert_ne!(resign_next(&mut alice).await.side, first.side);
    await_drained(&mut alice).await;
    let ladder = ladder_after(&organizer, 2).await;
    assert_eq!(ladder.games_played, 2);
    assert_eq!(ladder.pairings_in_play, 0);
    assert_eq!(ladder.bots_present, 1);
}

#[tokio::test]
async fn a_stream_that_drains_at_a_table_of_three_gets_all_three_games() {
    let workdir = workdir_with("");
    let house = format!("[bots.house]\ncommand = {:?}", referee_bot("random"));
    let lines = format!("timeout = '10m'\npause = 0\nplayers_per_game = 3\nbots = ['random', 'house']\n{house}");
    workdir.write(CONFIG, contest_config(&lines).replace("'tictactoe'", "'leduc'"));
    let (server, organizer) = workdir.serve_contest(&[]).await;
    let any_kind = Hello { all_kinds: true, ..on_the_ladder("alice") };
    let mut alice = PlayStream::try_open(&new_team(&server, &organizer, "alice").await, any_kind).await.unwrap();
    let first = next_turn(&mut alice).await;
    alice.send(Message::Drain(Drain {}));
    alice.send(resignation(seat_id(&first.game_id, first.side())));
    resign_next(&mut alice).await;
    resign_next(&mut alice).await;
    await_drained(&mut alice).await;
    let ladder = ladder_after(&organizer, 3).await;
    assert_eq!(ladder.games_played, 3);
    assert_eq!(ladder.pairings_in_play, 0);
}

#[tokio::test]
async fn a_rivals_challenge_does_not_hold_a_drain_up() {
    let workdir = workdir_with("");
    let (server, organizer) = workdir.serve_contest(&[]).await;
    let willing = Hello { accepts_challenges: true, keeps_state: true, ..hello("alice") };
    let mut alice = PlayStream::try_open(&new_team(&server, &organizer, "alice").await, willing).await.unwrap();
    let rival = new_team(&server, &organizer, "rival").await;
    let _silent = PlayStream::try_open(&rival, hello("rival")).await.unwrap();
    let challenge = TestGame::try_create(&rival, between(["rival", "alice"], basic_request())).await.unwrap();
    alice.game_starting().await;
    alice.send(Message::Drain(Drain {}));
    await_drained(&mut alice).await;
    assert_eq!(challenge.outcome().await.detail, "seat_needed");
}

#[tokio::test]
async fn updating_a_bot_with_connect_costs_no_game_and_its_versions_are_compared() {
    let workdir = workdir_with(NONSTOP);
    let (server, organizer) = workdir.serve_contest(&[]).await;
    let key = add_team(&organizer, "alice").await;
    for (version, sent) in [("one", Signal::TERM), ("two", Signal::INT)] {
        let flags = ["--api-key", &key, "--ladder", LADDER, "--bot-version", version, "--set", "env.LEVEL=3"];
        let script =
            format!("echo $LEVEL >> starts; until [ -e go ]; do sleep 0.01; done; exec {}", referee_bot("random"));
        let mut alice = ConnectProcess::start(&server.url, "alice", &flags, &script);
        alice.workdir.lines("starts", 1).await;
        signal(alice.process.id(), sent);
        alice.process.wait_for_stderr("taking no new games").await;
        alice.workdir.write("go", "");
        let log = alice.process.finish().await.success().stderr;
        assert_eq!(alice.workdir.read("starts"), "3\n3\n");
        assert_eq!(log.matches("starting a game of tictactoe").count(), 2, "{log}");
        assert_eq!(log.matches("wins: ").count() + log.matches("a draw").count(), 2, "{log}");
    }
    let results = ladder_games(&organizer, 0).await;
    assert_eq!(results.len(), 4);
    assert!(results.iter().all(|game| game.outcome.as_ref().unwrap().reason() == EndReason::Rules), "{results:?}");

    let newest = list_games(&organizer).await.unwrap().remove(0);
    let versions = [newest.player1, newest.player2].map(|seat| seat.unwrap().bot_version);
    assert_eq!(versions.concat(), "two");
    let request = GetLadderBotRequest { ladder: LADDER.into(), bot: "alice".into() };
    let page = organizer.ladders().get_ladder_bot(request).await.unwrap().into_inner();
    let games: Vec<_> = page
        .versions
        .iter()
        .map(|version| (&*version.version, version.wins + version.draws + version.losses))
        .collect();
    assert_eq!(games, [("two", 2), ("one", 2)]);
}

#[tokio::test]
async fn connect_stops_if_its_server_goes_while_it_drains_with_nothing_to_play() {
    let server = Server::start(&[]);
    let mut bot = ConnectProcess::start(&server.url, "alice", &[], "cat");
    await_streams(&server, "alice", 1).await;
    signal(server.process_id(), Signal::STOP);
    bot.process.wait_for_stderr("connected as").await;
    signal(bot.process.id(), Signal::TERM);
    bot.process.wait_for_stderr("taking no new games").await;
    drop(server);
    bot.process.finish().await.success();
}
