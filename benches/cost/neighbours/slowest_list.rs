//! A list by two labels that never meet, which must pass every game of a full store.

use std::time::Duration;

use futures_util::future::join_all;
use referee::Client;
use referee::proto::{GameFilter, ListGamesRequest};
use tokio::time::{sleep, timeout};

use super::answers::Answers;
use super::scene::Scene;
use crate::growth::time_to_list;
use crate::report::{median, quantile};
use crate::store::{GAMES_WHEN_FULL, filler, slowest_filter};

const QUICK_LIST_PAUSE: Duration = Duration::from_millis(50);

/// In milliseconds: far more than sharing the cores adds to a list, and far less than waiting for the slowest does.
const MOST_ADDED_TIME: f64 = 100.0;

/// How long a caller waits before it goes, and how long the server then has to notice.
const MOMENT: Duration = Duration::from_millis(150);
const CPU_WINDOW: Duration = Duration::from_millis(500);

/// Of a core. A search that goes on takes all of one.
const MOST_ADDED_CPU: f64 = 0.25;

pub async fn run(scene: &Scene<'_>) {
    let client = scene.server.client().await;
    let ((), quick_alone) = tokio::join!(scene.begin(), quick_lists(client.clone(), || !scene.has_begun()));

    let answers = Answers::default();
    let repeat_list = async |_| {
        let mut client = scene.server.client().await;
        while scene.has_time_left() {
            let page = answers.count(client.list_games(slowest_list())).await;
            assert!(page.is_none_or(|page| page.games.is_empty()), "a list has games that lack one of its labels");
        }
    };
    let (_, quick) =
        tokio::join!(join_all((0..scene.scale).map(repeat_list)), quick_lists(client, || scene.has_time_left()));
    answers.report(scene, &format!("the slowest list of {GAMES_WHEN_FULL} games, {} at a time", scene.scale));
    let (alone, [half, all]) = (median(quick_alone), [0.5, 1.0].map(|share| quantile(quick.iter().copied(), share)));
    scene.note(format!("other lists: half within {half:.1} ms ({alone:.1} ms alone), all within {all:.0} ms"));
    if half - alone > MOST_ADDED_TIME {
        scene.fault(format!("the slowest list delayed others by {:.0} ms", half - alone));
    }
    check_that_it_stops(scene).await;
}

fn slowest_list() -> ListGamesRequest {
    ListGamesRequest { filter: Some(slowest_filter()), ..Default::default() }
}

/// The time that each took, in milliseconds. They ask for one of the two labels.
async fn quick_lists(mut client: Client, goes_on: impl Fn() -> bool) -> Vec<f64> {
    let mut times = Vec::new();
    while times.is_empty() || goes_on() {
        sleep(QUICK_LIST_PAUSE).await;
        times.push(time_to_list(&mut client, GameFilter { labels: filler(0).labels, ..Default::default() }, 50).await);
    }
    times
}

async fn check_that_it_stops(scene: &Scene<'_>) {
    let (client, before) = (scene.server.client().await, scene.server.cpu_share(CPU_WINDOW).await);
    let give_up = async |_| timeout(MOMENT, client.clone().list_games(slowest_list())).await.is_err();
    let given_up = join_all((0..scene.scale).map(give_up)).await.into_iter().filter(|&has_gone| has_gone).count();
    sleep(MOMENT).await;
    let after = scene.server.cpu_share(CPU_WINDOW).await;
    let [percent_before, percent_after] = [before, after].map(|share| 100.0 * share);
    scene.note(format!("with {given_up} of its callers gone, the server uses {percent_after:.0}% of a core ({percent_before:.0}% before)"));
    if after - before > MOST_ADDED_CPU {
        scene.fault("the slowest list went on after its caller had gone".into());
    }
}
