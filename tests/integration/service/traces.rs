//! A request's `traceparent` in the log. `network/endpoints.rs` has it in the calls to bots.

use referee::proto::GetGameRequest;
use serde_json::Value;

use crate::support::*;

#[tokio::test]
async fn the_lines_about_a_call_and_its_game_have_its_traceparent_and_no_others_do() {
    let server = Server::start(&["--log-format", "json", "--log-level", "debug"]);
    let untraced = won_game(&server, basic_request()).await;
    let traced = create_traced_game(&server, TRACEPARENT, between(["random", "random"], basic_request())).await;
    let missing = with_traceparent(TRACEPARENT, GetGameRequest::default());
    refused(server.client().await.get_game(missing).await, "GAME_NOT_FOUND");
    await_traced_line(&server, &traced).await;
    await_traced_line(&server, "GAME_NOT_FOUND").await;

    let log = server.log();
    let span_in = |text: &str| {
        let line = log.lines().find(|line| line.contains(text)).unwrap();
        serde_json::from_str::<Value>(line).unwrap()["span"].clone()
    };
    assert_eq!(span_in(&traced)["traceparent"], TRACEPARENT);
    assert_eq!(span_in("GAME_NOT_FOUND")["traceparent"], TRACEPARENT);
    assert_eq!(span_in(&untraced.id).get("traceparent"), None);
}

#[tokio::test]
async fn a_bad_traceparent_is_ignored_and_never_logged() {
    let server = Server::start(&["--log-level", "trace"]);
    for bad in ["5ca1ab1e", &format!("{TRACEPARENT} level=ERROR"), &TRACEPARENT.replacen("00", "ff", 1)] {
        let game = create_traced_game(&server, bad, between(["random", "random"], basic_request())).await;
        await_log(&server, &game);
    }
    assert!(!server.log().contains("5ca1ab1e"), "{}", server.log());
}
