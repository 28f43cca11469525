//! Control characters that callers or bots send reach no terminal and no log.

use referee::proto::play_request::Message;
use referee::proto::play_response::Update;
use referee::proto::{BotFailure, CreateGameRequest, SeatId};
use rustix::process::Signal;

use super::{connect_alice, printed_games};
use crate::support::*;

/// Escape, bell, backspace, return, delete, an 8-bit escape and a right-to-left override.
const CONTROLS: [char; 7] = ['\x1b', '\x07', '\x08', '\r', '\x7f', '\u{9b}', '\u{202e}'];

/// A bot that writes [`CONTROLS`] to stderr, and then as its move.
const NOISY_BOT: &str = r"noise='a\033[2J\007\010\177\302\233\342\200\256\rz\n'; printf $noise >&2; printf $noise; cat";

fn noise() -> String {
    format!("a{}\nforged line", String::from_iter(CONTROLS))
}

/// `output` must show the text, and only in escaped form.
#[track_caller]
fn assert_escaped(output: &str) {
    assert!(!output.contains(CONTROLS), "{output:?}");
    assert!(!output.contains("\nforged"), "{output:?}");
    assert!(output.contains("202e"), "{output:?}");
}

/// Ends a game with each kind of text that a caller or a bot can supply. Returns their ids.
async fn noisy_games(server: &Server) -> Vec<String> {
    let labelled = with_labels(&[(&noise(), &noise())]);
    let by_name = TestGame::create(server, CreateGameRequest { player1: named_player(&noise()), ..labelled }).await;
    by_name.resign(&by_name.x).await.unwrap();
    let by_move = TestGame::create(server, basic_request()).await;
    refused(by_move.submit(&by_move.x, &noise(), None).await, "MALFORMED_MOVE");
    let by_abort = TestGame::create(server, basic_request()).await;
    by_abort.abort(&by_abort.organizer, &noise()).await.unwrap();

    refused(PlayStream::try_open(&by_name.client, hello(&noise())).await, "INVALID_FIELD");
    let mut bob = PlayStream::try_open(&by_name.client, hello("bob")).await.unwrap();
    let by_failure = TestGame::create(server, CreateGameRequest { player1: bot("bob"), ..basic_request() }).await;
    assert!(matches!(bob.next().await.unwrap(), Update::Turn(_)));
    let seat = Some(SeatId { game_id: by_failure.id.clone(), ..Default::default() });
    bob.send(Message::Failure(BotFailure { seat, message: noise(), stderr: noise(), ..Default::default() }));
    by_failure.outcome().await;

    let by_output = server.start_game(["noisy", "random"], basic_request()).await;
    server.events(&by_output).await;
    vec![by_name.id, by_move.id, by_abort.id, by_failure.id, by_output]
}

fn noisy_server(args: &[&str]) -> Server {
    Server::start(&[&["--bot", &format!("noisy={}", sh(NOISY_BOT))], args].concat())
}

#[tokio::test]
async fn control_characters_are_escaped_in_both_formats_of_the_servers_log() {
    for format in ["text", "json"] {
        let mut server = noisy_server(&["--log-format", format, "--log-level", "trace"]);
        let ids = noisy_games(&server).await;
        signal(server.process_id(), Signal::TERM);
        server.exit_status();
        let log = server.log();
        assert_escaped(&log);
        for id in ids {
            assert_escaped(&log.lines().filter(|line| line.contains(&id)).collect::<String>());
        }
    }
}

#[tokio::test]
async fn control_characters_are_escaped_in_both_formats_of_a_connected_bots_log() {
    for format in ["text", "json"] {
        let server = Server::start(&[]);
        let args = ["--log-format", format, "--log-level", "trace"];
        let mut alice = Process::start(&mut connect_alice(&server.url, &args, NOISY_BOT));
        alice.wait_for_stderr("connected as").await;
        TestGame::create(
            &server,
            CreateGameRequest { player1: bot("alice"), player2: named_player(&noise()), ..basic_request() },
        )
        .await;
        alice.wait_for_stderr("| a").await;
        assert_escaped(&alice.interrupt().await.stderr);
    }
}

#[tokio::test]
async fn control_characters_are_escaped_in_what_commands_print() {
    let server = noisy_server(&[]);
    let ids = noisy_games(&server).await;
    // With colour off, a raw escape would be stripped on the way out and go unnoticed.
    let printed = |args: &[&str]| {
        let run = CommandOutput::of(referee(args).args(["--server", &server.url]).env("CLICOLOR_FORCE", "1"), "");
        without_styles(&(run.stdout + &run.stderr))
    };
    for id in &ids {
        assert_escaped(&printed(&["watch", id]));
    }
    assert_eq!(printed(&["games"]).lines().count(), 1 + ids.len());
    let commands: [&[&str]; 6] = [
        &["games"],
        &["games", "--json"],
        &["games", "--rules", &noise()],
        &["watch", &noise()],
        &["play", "noisy", "random", "--timeout", "10m"],
        &["play", &sh(NOISY_BOT), "random", "--timeout", "10m"],
    ];
    for args in commands {
        assert_escaped(&printed(args));
    }
    let first = printed_games(run(&["games", "--json", "--server", &server.url])).pop().unwrap();
    assert_eq!(first.labels[&noise()], noise());
    assert_eq!(first.player1.unwrap().name, noise());
}

/// Removes the referee's own colour codes, and leaves every other escape sequence.
fn without_styles(output: &str) -> String {
    let mut parts = output.split("\x1b[");
    let mut kept = parts.next().unwrap().to_owned();
    for part in parts {
        let after_parameters = part.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        match after_parameters.strip_prefix('m') {
            Some(rest) => kept += rest,
            None => {
                kept += "\x1b[";
                kept += part;
            }
        }
    }
    kept
}
