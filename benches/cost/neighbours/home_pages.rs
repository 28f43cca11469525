//! Open home pages, each of which lists 8 ended tournaments with 5,000 openings each.

use futures_util::future::join_all;
use referee::proto::{CreateTournamentRequest, Opening};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::context::LoadContext;
use super::tournaments;
use crate::play_bot::Script;

const TOURNAMENTS: usize = 8;
const OPENINGS: usize = 5_000;
const PAGES: usize = 30;

pub async fn run(context: &LoadContext<'_>) {
    let client = context.server.client().await;
    let Script { rules, moves: points, .. } = Script::gomoku();
    // No two openings are alike: each has a point from each third of the script.
    let third = points.len() / 3;
    let opening = |number: usize| Opening {
        moves: (0..3).map(|ply| points[ply * third + number / third.pow(ply as u32) % third].clone()).collect(),
        ..Default::default()
    };
    let openings = (0..OPENINGS).map(opening).collect();
    let request = CreateTournamentRequest { rules: rules.into(), openings, ..tournaments::round_robin(2, "random") };
    for _ in 0..TOURNAMENTS {
        let created = client.tournaments().create_tournament(request.clone()).await.unwrap().into_inner();
        tournaments::wait_until_finished(&client, &created.tournament.unwrap().id).await;
    }
    context.begin().await;

    let pages = join_all((0..PAGES * context.scale).map(|_| read_page(context))).await;
    let updates: usize = pages.iter().flatten().sum();
    let refused = pages.iter().filter(|page| page.is_none()).count();
    context.note(format!("{} home pages: {updates} updates in all, {refused} pages refused", pages.len()));
}

/// How many updates the page got, or `None` if it met a limit.
async fn read_page(context: &LoadContext<'_>) -> Option<usize> {
    let mut stream = TcpStream::connect(context.server.dashboard.as_ref().unwrap()).await.unwrap();
    // HTTP/1.0 has no chunks to decode.
    stream.write_all(b"GET /page/overview HTTP/1.0\r\nHost: localhost\r\n\r\n").await.unwrap();
    let mut lines = BufReader::new(stream).lines();
    let mut updates = 0;
    while updates == 0 || context.has_time_left() {
        let line = lines.next_line().await.unwrap().expect("a home page's stream ended");
        let Some(start) = line.find('{') else { continue };
        let overview: Value = serde_json::from_str(&line[start..]).unwrap();
        if overview["reason"] == "LIMIT_REACHED" {
            return None;
        }
        let listed = overview["tournaments"]["rows"].as_array().unwrap_or_else(|| panic!("a home page got {overview}"));
        let states: Vec<_> = listed.iter().map(|row| &row["tournament"]["state"]).collect();
        assert_eq!(states, ["TOURNAMENT_STATE_FINISHED"; TOURNAMENTS]);
        updates += 1;
    }
    Some(updates)
}
