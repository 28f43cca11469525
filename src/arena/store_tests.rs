//! The arena over a real store that can be made to fail, on the runtime's virtual clock.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures_util::FutureExt;
use tokio::sync::Semaphore;
use tokio::time::{Instant, advance, sleep};

use super::*;
use crate::error::{Error, Limit};
use crate::game::{EndReason, Filter, Record, TimeControl, WallTime};
use crate::rules::Side;
use crate::store::{self, Commit, Epoch, SavedBot, Sqlite, Store};

/// While it is out, an append reaches the disk and then reports failure: the worst case.
struct Unreliable {
    store: Sqlite,
    is_out: AtomicBool,
    /// An append waits for this.
    disk: Semaphore,
    _dir: tempfile::TempDir,
}

macro_rules! pass_on {
    ($($name:ident($($argument:ident: $type:ty),*) -> $output:ty;)*) => {
        $(fn $name(&self, $($argument: $type),*) -> Result<$output, store::Error> {
            self.store.$name($($argument),*)
        })*
    };
}

impl Store for Unreliable {
    fn append(&self, epoch: Epoch, commits: &[Commit]) -> Result<(), store::Error> {
        let _disk = tokio::runtime::Handle::current().block_on(self.disk.acquire());
        self.store.append(epoch, commits)?;
        if self.is_out.load(Ordering::SeqCst) {
            Err(store::Error::Unavailable("the disk is full".into()))
        } else {
            Ok(())
        }
    }

    fn close(&self) {}

    pass_on! {
        claim() -> (Epoch, Vec<Record>);
        load(game: GameId) -> Option<Record>;
        find_by_request_id(request_id: [u8; 16]) -> Option<GameId>;
        list_finished(filter: &Filter, before: Option<GameId>, count: usize) -> Vec<Record>;
        prune(time: WallTime, count: usize) -> usize;
        save_tournament(tournament: &store::SavedTournament) -> ();
        tournaments(which: store::Which) -> Vec<store::SavedTournament>;
        tournament_games(tournament: crate::game::TournamentId, from: u32, count: usize) -> Vec<Record>;
        bots() -> Vec<SavedBot>;
        save_bot(bot: &SavedBot) -> ();
        secret_fingerprint() -> Option<[u8; 16]>;
        replace_secret_fingerprint(fingerprint: [u8; 16]) -> ();
        has_unfinished() -> bool;
    }
}

fn start() -> (Arc<Arena>, Arc<Unreliable>) {
    let dir = tempfile::tempdir().unwrap();
    let store = Arc::new(Unreliable {
        store: Sqlite::open(&dir.path().join("db")).unwrap(),
        is_out: false.into(),
        disk: Semaphore::new(1),
        _dir: dir,
    });
    let epoch = store.claim().unwrap().0;
    let limits = Limits { max_lag: Duration::from_millis(20), ..Limits::DEFAULT };
    (Arena::start(limits, Some(StoreHandle::new(store.clone(), epoch))), store)
}

fn one_second() -> GameRequest {
    GameRequest { time_control: TimeControl::per_move(Duration::from_secs(1)), ..GameRequest::default() }
}

async fn create(arena: &Arc<Arena>) -> Result<GameHandle, Error> {
    let game = arena.open(one_second())?;
    game.established().await.map(|()| game)
}

async fn play_b2(arena: &Arena, game: &GameHandle) -> Result<u32, Error> {
    game.submit(Side::X, "b2", Some(0), arena.clock.stamp()).await.map(|played| played.ply)
}

#[tokio::test(start_paused = true)]
async fn an_outage_shows_nothing_uncommitted_stops_every_clock_and_doubles_no_move() {
    let (arena, store) = start();
    let [moved, idle] = [create(&arena).await.unwrap(), create(&arena).await.unwrap()];
    let created = moved.record();
    let mut opponent = moved.watch(2, Some(Side::O)).unwrap();
    let mut feed = arena.watch_all(Filter::default());
    sleep(Duration::from_millis(400)).await;

    store.is_out.store(true, Ordering::SeqCst);
    for _ in 0..2 {
        assert!(matches!(play_b2(&arena, &moved).await, Err(Error::StoreUnavailable(_))));
        assert!(matches!(create(&arena).await, Err(Error::StoreUnavailable(_))));
        sleep(Duration::from_secs(3)).await;
        assert!(opponent.next().now_or_never().is_none() && feed.next().now_or_never().is_none());
        assert_eq!(moved.record(), created);
    }

    store.is_out.store(false, Ordering::SeqCst);
    while !matches!(opponent.next().await, Some(Update::Turn)) {}
    let recovered = Instant::now();
    assert_eq!(play_b2(&arena, &moved).await, Ok(0));
    for (game, had_left) in [(&idle, 600), (&moved, 1000)] {
        let record = game.finished().await.unwrap();
        assert_eq!(record.outcome().unwrap().reason, EndReason::Timeout);
        assert!((had_left..had_left + 5).contains(&recovered.elapsed().as_millis()), "{:?}", recovered.elapsed());
        assert_eq!(store.load(game.setup().id), Ok(Some(record)));
    }
    assert_eq!(moved.record().state().ply(), 1);
    assert!(arena.games.lock().all().is_empty());
}

#[tokio::test(start_paused = true)]
async fn no_clock_runs_while_a_move_waits_for_its_commit() {
    let (arena, _store) = start();
    let created = create(&arena).await.unwrap();
    let table = &created.table;
    let mut answer = Box::pin(play_b2(&arena, &created));
    assert!((&mut answer).now_or_never().is_none());
    assert_eq!(table.read(|live| (live.game.state().ply(), live.game.deadline(), live.events().len())), (1, None, 2));
    assert_eq!(answer.await, Ok(0));
    assert!(table.read(|live| live.game.deadline().is_some()));
}

#[tokio::test(start_paused = true)]
async fn a_store_that_falls_behind_refuses_new_games_and_one_that_hangs_is_out() {
    let (arena, store) = start();
    let pass = async |millis| {
        for _ in 0..millis {
            advance(Duration::from_millis(1)).await;
        }
    };

    let disk = store.disk.acquire().await;
    arena.open(one_second()).unwrap();
    // A slow commit alone is no overload.
    pass(300).await;
    for _ in 0..journal::MAX_GROUP {
        arena.open(one_second()).unwrap();
    }
    pass(200).await;
    assert!(matches!(arena.open(one_second()), Err(Error::LimitReached { limit: Limit::Lag, .. })));

    pass(5000).await;
    assert!(matches!(arena.open(one_second()), Err(Error::StoreUnavailable(_))));
    drop(disk);
    arena.store_outage().unwrap().wait_for(Option::is_none).await.unwrap();
    sleep(Duration::from_millis(20)).await;
    create(&arena).await.unwrap();
}
