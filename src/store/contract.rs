//! The tests that every [`Store`] must pass. An implementation runs them with [`suite`].

use std::sync::Arc;
use std::time::Duration;

use super::{
    Commit, GameSearch, ResultCursor, SavedBot, SavedTournament, SearchByEnd, Store, TournamentSelector, WriterId,
};
use crate::error::Error;
use crate::game::{
    Attendance, CreatedBy, Entrant, Filter, Game, GameId, IdempotencyKey, Labels, Micros, Now, Origin, PlayerFailure,
    Record, Setup, Slot, TimeControl, TournamentId, TraceParent, WallTime,
};
use crate::rules::{Opening, Position, Rules, RulesPattern, Side};

/// A file or a database for one test. Its store can be closed and opened again.
pub trait TestStorage {
    type Store: Store;

    fn new() -> Self;

    fn open(&self) -> Self::Store;

    /// Makes a writer that owns every unfinished game, and returns those games.
    fn take_over(store: &Self::Store) -> (WriterId, Vec<Record>);

    /// Makes another writer. The first may still write the games that it makes from now on.
    fn second_writer(&self, store: &Self::Store) -> WriterId;
}

macro_rules! suite {
    ($backend:ty) => {
        $crate::store::contract::suite!($backend:
            every_kind_of_game_comes_back_whole,
            a_takeover_returns_the_unfinished_games_and_fences_their_writer,
            a_repeated_append_changes_nothing,
            two_writers_at_once_keep_to_their_own_games_and_one_has_each_request_id,
            an_append_never_replaces_a_record,
            searches_and_loads_stop_after_a_few_steps_and_go_on_from_there,
            finished_games_are_listed_newest_first_as_the_filter_says,
            games_are_found_by_their_end_whether_a_filter_is_rare_or_common,
            pruning_takes_only_games_that_ended_early_enough,
            a_tournament_has_the_games_that_count_and_keeps_them_from_pruning,
            a_tournament_that_is_refilled_has_only_those_games_and_the_others_stay,
            a_large_tournament_goes_at_once_and_its_games_a_few_at_a_time,
            scripted_games_come_back_with_their_scripts_which_go_with_the_last_of_them,
            a_games_origin_is_kept_and_a_ladders_games_are_listed,
            of_two_writers_one_extends_an_append_log_and_pruning_leaves_it,
            results_come_once_each_in_the_order_of_their_commits,
            a_reader_misses_no_result_of_two_writers_at_once,
            a_cursor_expires_only_when_a_later_result_is_pruned,
            a_snapshot_is_replaced_whole,
            bots_are_kept_until_the_secret_changes
        );
    };
    ($backend:ty: $($name:ident),*) => {
        $(#[test]
        fn $name() {
            $crate::store::contract::$name(&<$backend as $crate::store::contract::TestStorage>::new());
        })*
    };
}
pub(crate) use suite;

/// A game, and the commit of each command that it has taken.
pub struct PlayedGame {
    game: Game,
    pub commits: Vec<Commit>,
}

fn at(micros: u64) -> Now {
    Now { wall: WallTime(Micros(micros)), ..Now::default() }
}

impl PlayedGame {
    pub fn new(spec: &str, bot: &str, labels: &[(&str, &str)]) -> Self {
        let id = uuid::Uuid::now_v7();
        let rules: Rules = spec.parse().unwrap();
        let bot = Entrant {
            name: "\"é\0\n".into(),
            bot: Some(bot.into()),
            startup: Duration::from_nanos(7),
            time_control: Some(TimeControl::per_move(Duration::from_nanos(9)).into()),
            player_index: 1,
            ..Entrant::default()
        };
        let remote =
            Entrant { takes_back: true, time_control: Some(TimeControl::UNLIMITED.into()), ..Entrant::default() };
        let setup = Setup {
            id: GameId(id),
            adjudication: None,
            opening: Opening::from(
                &Opening::play(&rules, &Position::start(&rules).unwrap().legal_moves(Side::X)[..1].to_vec().into())
                    .unwrap(),
            ),
            rules,
            entrants: [bot, remote].into(),
            time_control: TimeControl {
                initial: Some(Duration::from_secs(9)),
                increment: Duration::from_millis(2),
                ..TimeControl::default()
            },
            join_timeout: Some(Duration::from_secs(3)),
            illegal_moves_allowed: 2,
            seed: u64::MAX,
            labels: labels.iter().map(|&(key, value)| (key.into(), value.into())).collect(),
            slot: None,
            origin: None,
            created: at(1).wall,
            idempotency_key: Some(IdempotencyKey { request_id: id.into_bytes(), request: [7; 16] }),
        };
        Self::start(setup)
    }

    fn in_slot(slot: Slot) -> Self {
        let setup = Setup { slot: Some(slot), ..Setup::clone(Self::new("tictactoe", "a", &[]).game.setup()) };
        Self::start(setup)
    }

    fn start(setup: Setup) -> Self {
        let attendance = setup.entrants.map(|_| Attendance::Ready);
        let game = Game::new(Arc::new(setup), attendance, Duration::MAX, at(1));
        Self { game, commits: Vec::new() }.then(|_| ())
    }

    fn then<T>(mut self, command: impl FnOnce(&mut Game) -> T) -> Self {
        command(&mut self.game);
        while let Some(script_task) = self.game.take_script_task() {
            self.game.apply_script_result(&script_task, script_task.run(), at(2));
        }
        let offset = self.commits.last().map_or(0, |last| last.offset + last.events.len());
        self.commits.push(Commit {
            setup: self.game.setup().clone(),
            offset,
            events: self.game.log()[offset..].into(),
        });
        self
    }

    pub fn then_move(self) -> Self {
        self.then(|game| {
            let side = game.state().position.to_move();
            let text = game.state().position.legal_moves(side).remove(0);
            game.submit(side, &text, None, at(2)).unwrap()
        })
    }

    pub fn resigned_at(self, micros: u64) -> Self {
        self.then(|game| game.resign(Side::X, at(micros)))
    }

    pub fn id(&self) -> GameId {
        self.game.setup().id
    }

    pub fn record(&self) -> Record {
        Record { setup: self.game.setup().clone(), events: self.game.log().into() }
    }
}

fn store_with<S: TestStorage>(backend: &S, games: &[PlayedGame]) -> S::Store {
    let store = backend.open();
    let commits: Vec<_> = games.iter().flat_map(|played| played.commits.clone()).collect();
    assert_eq!(store.append(S::take_over(&store).0, &commits), Ok(Vec::new()));
    store
}

fn prune(store: &dyn Store, micros: u64) {
    while store.prune(at(micros).wall).unwrap() {}
}

fn list(store: &dyn Store, filter: &Filter, before: Option<GameId>, count: usize) -> Vec<Record> {
    let mut search = GameSearch::new(filter.clone(), before, count);
    while !search.is_over {
        store.find_finished(&mut search).unwrap();
    }
    search.found.into_iter().map(|id| store.load(id).unwrap().unwrap()).collect()
}

/// All the matching results after a cursor, and the cursor at which the reader has caught up.
pub fn results(
    store: &dyn Store,
    filter: &Filter,
    mut after: Option<ResultCursor>,
) -> Result<(Vec<GameId>, ResultCursor), Error> {
    let mut games = Vec::new();
    loop {
        let batch = store.scan_results(after.map_or(0, |cursor| cursor.number), filter)?.after(after)?;
        games.extend(batch.games.iter().map(|&(_, game)| game));
        if !batch.has_more {
            return Ok((games, batch.end));
        }
        after = Some(batch.end.to_string().parse()?);
    }
}

pub fn results_come_once_each_in_the_order_of_their_commits<S: TestStorage>(backend: &S) {
    let game = |index: u64| PlayedGame::new("tictactoe", if index % 500 == 7 { "rare" } else { "a" }, &[]);
    let games: Vec<_> = (0..1100).map(|index| game(index).resigned_at(100 + index)).collect();
    let store = store_with(backend, &games);
    let all = Filter::default();
    let (found, end) = results(&store, &all, None).unwrap();
    assert_eq!(found, games.iter().map(PlayedGame::id).collect::<Vec<_>>());
    let rare = Filter { bot: Some("rare".into()), ..Filter::default() };
    assert_eq!(results(&store, &rare, None), Ok(([7, 507, 1007].map(|index| games[index].id()).into(), end)));

    // Its clock is behind, and its commit is retried.
    let late = game(0).resigned_at(5);
    let writer_id = S::take_over(&store).0;
    store.append(writer_id, &game(0).commits).unwrap();
    store.append(writer_id, &late.commits).unwrap();
    let (found, end) = results(&store, &all, Some(end)).unwrap();
    assert_eq!(found, [late.id()]);
    store.append(writer_id, &late.commits[1..]).unwrap();
    assert_eq!(results(&store, &all, Some(end)), Ok((Vec::new(), end)));
}

pub fn a_reader_misses_no_result_of_two_writers_at_once<S: TestStorage>(backend: &S) {
    let store = backend.open();
    let writers = [S::take_over(&store).0, backend.second_writer(&store)];
    let write = |writer_id| {
        for _ in 0..50 {
            store.append(writer_id, &PlayedGame::new("tictactoe", "a", &[]).resigned_at(5).commits).unwrap();
        }
    };
    std::thread::scope(|scope| {
        let writing = Arc::new(writers.map(|writer_id| scope.spawn(move || write(writer_id))));
        let read = |writing: Arc<[std::thread::ScopedJoinHandle<'_, ()>; 2]>| {
            let mut seen = Vec::new();
            let mut after = None;
            loop {
                let is_last = writing.iter().all(|writer| writer.is_finished());
                let (found, end) = results(&store, &Filter::default(), after).unwrap();
                seen.extend(found);
                after = Some(end);
                if is_last {
                    return seen;
                }
            }
        };
        let readers = [writing.clone(), writing].map(|writing| scope.spawn(move || read(writing)));
        let [first, second] = readers.map(|reader| reader.join().unwrap());
        assert_eq!(first, second);
        assert_eq!(first.len(), 100);
        assert_eq!(std::collections::BTreeSet::from_iter(first).len(), 100);
    });
}

pub fn a_cursor_expires_only_when_a_later_result_is_pruned<S: TestStorage>(backend: &S) {
    let tournament = TournamentId(uuid::Uuid::now_v7());
    let in_slot = |number| PlayedGame::in_slot(Slot { tournament, number }).resigned_at(5);
    let alone = |end| PlayedGame::new("tictactoe", "a", &[]).resigned_at(end);
    let games = [in_slot(0), in_slot(1), alone(6), alone(30)];
    let store = store_with(backend, &games);
    let saved = SavedTournament { id: tournament, request_id: None, ended: Some(at(15).wall), record: String::new() };
    store.save_tournament(&saved).unwrap();
    let all = Filter::default();
    let cursors = || store.scan_results(0, &all).unwrap().after(None).unwrap().games;
    let count_after = |cursor| results(&store, &all, Some(cursor)).map(|(found, _)| found.len());

    let before = cursors();
    prune(&store, 10);
    assert_eq!(count_after(before[1].0), Err(Error::CursorExpired));
    assert_eq!(count_after(before[2].0), Ok(1));

    // A reader that starts now has lost nothing, until the tournament's games go.
    let later = cursors();
    assert_eq!(count_after(later[0].0), Ok(2));
    prune(&store, 20);
    assert_eq!(count_after(later[0].0), Err(Error::CursorExpired));
    assert_eq!(count_after(later[1].0), Ok(1));
    assert_eq!(count_after(before[2].0), Ok(1));

    // No number is used again, and a result that nobody has read leaves a mark too.
    prune(&store, 40);
    let (_, in_empty_log) = results(&store, &all, None).unwrap();
    store.append(S::take_over(&store).0, &alone(50).commits).unwrap();
    assert_eq!(count_after(before[3].0), Ok(1));
    let (found, end) = results(&store, &all, Some(in_empty_log)).unwrap();
    assert_eq!(found.len(), 1);
    store.append(S::take_over(&store).0, &alone(55).commits).unwrap();
    prune(&store, 60);
    assert_eq!(count_after(end), Err(Error::CursorExpired));
}

pub fn scripted_games_come_back_with_their_scripts_which_go_with_the_last_of_them(backend: &impl TestStorage) {
    let moved = |spec| PlayedGame::new(spec, "a", &[]).then_move().then_move();
    let games = [moved("kalah:seeds=3").resigned_at(5), moved("ultimate"), moved("kalah").resigned_at(9)];
    let store = store_with(backend, &games);
    for played in &games {
        let loaded = store.load(played.id()).unwrap().unwrap();
        assert_eq!(loaded.setup.rules.script().unwrap().hash, played.game.setup().rules.script().unwrap().hash);
        assert_eq!(loaded, played.record());
    }
    let files_after_pruning = |micros| {
        prune(&store, micros);
        store.script_files().unwrap().into_iter().collect::<std::collections::BTreeSet<_>>().len()
    };
    assert_eq!(files_after_pruning(6), 2);
    assert_eq!(files_after_pruning(10), 1);
}

pub fn every_kind_of_game_comes_back_whole(backend: &impl TestStorage) {
    let new = |spec| PlayedGame::new(spec, "a", &[("k", "v")]);
    let play_out = |mut played: PlayedGame| {
        while !played.game.is_finished() {
            played = played.then_move();
        }
        played
    };
    let reject = |played: PlayedGame, text| played.then(|game| game.submit(Side::O, text, None, at(3)));
    let games = [
        new("gomoku:exact=true"),
        play_out(new("tictactoe")),
        play_out(new("mnk:width=3,height=1,k=3")),
        play_out(new("laskermorris")),
        ["\u{1b}junk", "a1", "z9"].into_iter().fold(new("tictactoe"), reject),
        new("tictactoe").resigned_at(5),
        new("tictactoe").then(|game| game.abort("organizer", "rain", at(5))),
        new("tictactoe").then(|game| {
            game.notes(Side::X).append_stderr(b"trace\n\xff");
            game.fail(Side::X, PlayerFailure::new("crashed", "crashed"), at(5));
        }),
    ];
    // Dropped, not closed, as in a crash.
    drop(store_with(backend, &games));

    let store = backend.open();
    for played in &games {
        assert_eq!(store.load(played.id()), Ok(Some(played.record())));
        assert_eq!(store.find_by_request_id(played.id().0.into_bytes()), Ok(Some(played.id())));
    }
    assert_eq!(store.load(GameId(uuid::Uuid::max())), Ok(None));
    assert_eq!(store.find_by_request_id([0; 16]), Ok(None));
}

pub fn a_takeover_returns_the_unfinished_games_and_fences_their_writer<S: TestStorage>(backend: &S) {
    let live = PlayedGame::new("tictactoe", "a", &[]);
    let over = PlayedGame::new("tictactoe", "a", &[]);
    let store = backend.open();
    assert_eq!(store.has_unfinished(), Ok(false));
    let old = S::take_over(&store).0;
    store.append(old, &[live.commits.clone(), over.resigned_at(5).commits].concat()).unwrap();
    let (new, unfinished) = S::take_over(&store);
    assert!(new > old);
    assert_eq!(store.has_unfinished(), Ok(true));
    assert_eq!(unfinished, [live.record()]);

    let before = live.record();
    let live = live.then_move().then_move();
    assert_eq!(store.append(old, &live.commits[1..]), Ok(vec![live.id()]));
    assert_eq!(store.load(live.id()), Ok(Some(before)));
    assert_eq!(store.append(new, &live.commits[1..]), Ok(Vec::new()));
    assert_eq!(store.load(live.id()), Ok(Some(live.record())));
}

pub fn a_repeated_append_changes_nothing<S: TestStorage>(backend: &S) {
    let played = PlayedGame::new("tictactoe", "a", &[]).then_move().resigned_at(5);
    let store = backend.open();
    let writer_id = S::take_over(&store).0;
    for commits in [&played.commits[..2], &played.commits, &played.commits[1..]] {
        assert_eq!(store.append(writer_id, commits), Ok(Vec::new()));
    }
    assert_eq!(list(&store, &Filter::default(), None, 9), [played.record()]);
}

pub fn an_append_never_replaces_a_record<S: TestStorage>(backend: &S) {
    let game = PlayedGame::new("tictactoe", "a", &[]);
    let other = PlayedGame::new("tictactoe", "a", &[]);
    let rival = PlayedGame::start(Setup::clone(game.game.setup())).then_move().resigned_at(9);
    let game = game.resigned_at(5);
    let store = backend.open();
    let writer_id = S::take_over(&store).0;
    store.append(writer_id, &game.commits).unwrap();
    assert_eq!(store.append(writer_id, &[&rival.commits[1..], &other.commits].concat()), Ok(vec![game.id()]));
    assert_eq!(store.load(game.id()), Ok(Some(game.record())));
    assert_eq!(store.load(other.id()), Ok(Some(other.record())));
}

pub fn two_writers_at_once_keep_to_their_own_games_and_one_has_each_request_id<S: TestStorage>(backend: &S) {
    let store = backend.open();
    let writers = [S::take_over(&store).0, backend.second_writer(&store)];
    let originals: Vec<_> = (0..40).map(|_| PlayedGame::new("tictactoe", "a", &[])).collect();
    let copy = |original: &PlayedGame| {
        PlayedGame::start(Setup { id: GameId(uuid::Uuid::now_v7()), ..Setup::clone(original.game.setup()) }).then_move()
    };
    let games = writers.map(|_| originals.iter().map(copy).collect::<Vec<_>>());
    let write = |writer: usize| {
        let is_kept = |played: &PlayedGame| store.append(writers[writer], &played.commits).unwrap().is_empty();
        games[writer].iter().map(is_kept).collect::<Vec<_>>()
    };
    let kept = std::thread::scope(|scope| {
        let threads = [0, 1].map(|writer| scope.spawn(move || write(writer)));
        threads.map(|thread| thread.join().unwrap())
    });
    for (index, original) in originals.iter().enumerate() {
        assert_ne!(kept[0][index], kept[1][index]);
        let winning_writer = if kept[0][index] { 0 } else { 1 };
        let winner = &games[winning_writer][index];
        let loser = &games[1 - winning_writer][index];
        assert_eq!(store.find_by_request_id(original.id().0.into_bytes()), Ok(Some(winner.id())));
        assert_eq!(store.load(winner.id()), Ok(Some(winner.record())));
        assert_eq!(store.load(loser.id()), Ok(None));
    }

    let first = PlayedGame::new("tictactoe", "a", &[]).then_move();
    let second = PlayedGame::new("tictactoe", "a", &[]).then_move();
    store.append(writers[1], &second.commits[..1]).unwrap();
    assert_eq!(store.append(writers[0], &[&second.commits[1..], &first.commits].concat()), Ok(vec![second.id()]));
    assert_eq!(store.load(first.id()), Ok(Some(first.record())));
}

pub fn searches_and_loads_stop_after_a_few_steps_and_go_on_from_there(backend: &impl TestStorage) {
    let labels: [&[_]; 3] = [&[("even", "")], &[("odd", "")], &[("even", ""), ("odd", "")]];
    let game = |index: usize| {
        PlayedGame::new("tictactoe", "a", labels[if index.is_multiple_of(1000) { 2 } else { index % 2 }])
    };
    let games: Vec<_> = (0..3000).map(|index| game(index).resigned_at(5)).collect();
    let store = store_with(backend, &games);

    let filter = Filter { labels: games[0].game.setup().labels.clone(), ..Filter::default() };
    let mut search = GameSearch::new(filter.clone(), None, 9);
    store.find_finished(&mut search).unwrap();
    assert!(!search.is_over);
    assert!(search.found.len() < 3);
    assert_eq!(list(&store, &filter, None, 9), [2000, 1000, 0].map(|index| games[index].record()));

    let mut unread = games.iter().map(PlayedGame::id).collect();
    let loaded = store.load_some(&mut unread).unwrap().intact;
    assert!((1..1000).contains(&loaded.len()));
    assert_eq!(unread.front(), Some(&games[loaded.len()].id()));
}

pub fn finished_games_are_listed_newest_first_as_the_filter_says(backend: &impl TestStorage) {
    let labels: [&[_]; 4] = [&[], &[("a", "b=c")], &[("a=b", "c")], &[("a", "b=c"), ("round", "1")]];
    let game = |index: usize| {
        let played = PlayedGame::new(
            ["tictactoe", "tictactoe:size=4", "gomoku"][index % 3],
            ["x", "y"][index / 12 % 2],
            labels[index % 4],
        );
        if index.is_multiple_of(5) { played } else { played.resigned_at(5) }
    };
    let games: Vec<_> = (0..48).map(game).collect();
    let store = store_with(backend, &games);
    for bot in [None, Some("x"), Some("nobody")] {
        for rules in [None, Some("tictactoe"), Some("tictactoe:*")] {
            for labels in labels {
                let labels: Labels = labels.iter().map(|&(key, value)| (key.into(), value.into())).collect();
                let filter = Filter {
                    ladder: None,
                    bot: bot.map(Into::into),
                    rules: rules.map(RulesPattern::as_written),
                    labels,
                    name: None,
                };
                let matching = games
                    .iter()
                    .rev()
                    .filter(|played| played.game.is_finished() && filter.matches(played.game.setup()));
                let mut listed: Vec<Record> = Vec::new();
                while let page = list(&store, &filter, listed.last().map(|last| last.setup.id), 7)
                    && !page.is_empty()
                {
                    assert!(page.len() <= 7);
                    listed.extend(page);
                }
                assert_eq!(listed, matching.map(PlayedGame::record).collect::<Vec<_>>(), "{filter:?}");
            }
        }
    }
}

pub fn games_are_found_by_their_end_whether_a_filter_is_rare_or_common(backend: &impl TestStorage) {
    const GAMES: u64 = 4500;
    // The games end in a different order than they were created, and some end at the same time.
    let end = |index: u64| 10 + index * 7919 % 1500;
    let game = |index: u64| {
        let (bot, labels): (_, &[_]) = if index % 100 == 1 { ("Ünï", &[("rare", "")]) } else { ("common", &[]) };
        let played = PlayedGame::new("tictactoe", bot, labels);
        if index % 50 == 7 { played } else { played.resigned_at(end(index)) }
    };
    let games: Vec<_> = (0..GAMES).map(game).collect();
    let store = store_with(backend, &games);
    let all = Filter::default;
    let rare = || Labels::from([("rare".into(), String::new())]);
    let filters = [
        all(),
        Filter { labels: rare(), ..all() },
        Filter { bot: Some("common".into()), ..all() },
        Filter { bot: Some("common".into()), labels: rare(), ..all() },
        Filter { name: Some("ünï".into()), rules: Some(RulesPattern::as_written("tictactoe:*")), ..all() },
    ];
    for (filter, count) in filters.into_iter().zip([2000, 30, 2000, 0, 30]) {
        let ended = (0..GAMES).zip(&games).filter(|(_, played)| played.game.is_finished());
        let matching = ended.filter(|(index, played)| end(*index) <= 1400 && filter.matches(played.game.setup()));
        let mut expected: Vec<_> = matching.map(|(index, played)| (end(index), played.id())).collect();
        expected.sort_by_key(|&key| std::cmp::Reverse(key));
        let mut search = SearchByEnd::new(filter.clone(), at(1400).wall, count.max(1));
        while !search.is_over {
            store.find_by_end(&mut search).unwrap();
        }
        assert_eq!(search.found, Vec::from_iter(expected[..count].iter().map(|&(_, id)| id)), "{filter:?}");
    }
}

pub fn pruning_takes_only_games_that_ended_early_enough(backend: &impl TestStorage) {
    let new = || PlayedGame::new("tictactoe", "a", &[]);
    let games = [new(), new().resigned_at(30), new().resigned_at(10), new().resigned_at(19)];
    let store = store_with(backend, &games);
    prune(&store, 20);
    assert_eq!(games.each_ref().map(|played| store.load(played.id()).unwrap().is_some()), [true, true, false, false]);
    assert_eq!(store.find_by_request_id(games[2].id().0.into_bytes()), Ok(None));
    assert_eq!(list(&store, &Filter { bot: Some("a".into()), ..Filter::default() }, None, 9), [games[1].record()]);
}

pub fn a_games_origin_is_kept_and_a_ladders_games_are_listed(backend: &impl TestStorage) {
    let trace = TraceParent::parse("00-0123456789abcdef0123456789abcdef-0123456789abcdef-01");
    let ladder = |name: &str| CreatedBy::Ladder(name.into());
    let games = [ladder("main"), ladder("blitz"), CreatedBy::Challenge("main".into()), CreatedBy::Key("main".into())]
        .map(|origin| {
            let usual = Setup::clone(PlayedGame::new("tictactoe", "a", &[("ladder", "main")]).game.setup());
            PlayedGame::start(Setup { origin: Origin::boxed(Some(origin), trace), ..usual }).resigned_at(5)
        });
    let store = store_with(backend, &games);
    for played in &games {
        assert_eq!(store.load(played.id()).unwrap(), Some(played.record()));
    }
    assert_eq!(
        list(&store, &Filter { ladder: Some("main".into()), ..Filter::default() }, None, 9),
        [games[0].record()]
    );
}

pub fn of_two_writers_one_extends_an_append_log_and_pruning_leaves_it<S: TestStorage>(backend: &S) {
    let store = backend.open();
    S::take_over(&store);
    for after in (0..40).step_by(2) {
        let write = |who: &str| store.append_to_log("é", after, &[who.into(), who.into()]).unwrap();
        let (first, second) = std::thread::scope(|threads| {
            let first = threads.spawn(|| write("first"));
            let second = write("second");
            (first.join().unwrap(), second)
        });
        assert_ne!(first, second);
        let winner = Vec::from(if first { "first" } else { "second" });
        assert_eq!(store.read_log("é", after, 9), Ok(vec![(after + 1, winner.clone()), (after + 2, winner)]));
    }
    for (name, after) in [("é", 41), ("e", 1)] {
        assert_eq!(store.append_to_log(name, after, &["late".into()]), Err(super::Error::lost_entry(name, after)));
    }
    prune(&store, u64::MAX);
    let count = |name, after, count| store.read_log(name, after, count).unwrap().len();
    assert_eq!(count("é", 0, 99), 40);
    assert_eq!(count("é", 1, 3), 3);
    assert_eq!(count("é", u64::MAX, 9), 0);
    assert_eq!(count("e", 0, 9), 0);
}

pub fn a_snapshot_is_replaced_whole<S: TestStorage>(backend: &S) {
    let store = backend.open();
    S::take_over(&store);
    assert_eq!(store.load_snapshot("é"), Ok(None));
    for snapshot in [vec![0; 100_000], vec![0xff]] {
        store.save_snapshot("é", &snapshot).unwrap();
        assert_eq!(store.load_snapshot("é"), Ok(Some(snapshot)));
        assert_eq!(store.load_snapshot("e"), Ok(None));
    }
}

pub fn bots_are_kept_until_the_secret_changes<S: TestStorage>(backend: &S) {
    let bot = SavedBot {
        name: "a".into(),
        owner: [1; 16],
        is_owned_by_key: true,
        rules: vec!["gomoku:*".into()],
        takes_opening: true,
        takes_back: false,
        all_kinds: true,
    };
    let store = backend.open();
    S::take_over(&store);
    assert_eq!(store.secret_fingerprint(), Ok(None));
    store.replace_secret_fingerprint([2; 16]).unwrap();
    store.save_bot(&SavedBot { rules: Vec::new(), ..bot.clone() }).unwrap();
    store.save_bot(&bot).unwrap();
    store.close();
    assert!(store.bots().is_err());
    drop(store);

    let store = backend.open();
    assert_eq!(store.bots().unwrap().intact, [bot]);
    assert_eq!(store.secret_fingerprint(), Ok(Some([2; 16])));
    store.replace_secret_fingerprint([3; 16]).unwrap();
    assert_eq!(store.bots().unwrap().intact, []);
}

pub fn a_tournament_has_the_games_that_count_and_keeps_them_from_pruning(backend: &impl TestStorage) {
    let id = TournamentId(uuid::Uuid::now_v7());
    let newer = TournamentId(uuid::Uuid::now_v7());
    let game = |number| PlayedGame::in_slot(Slot { tournament: id, number });
    let aborted = game(0).then(|game| game.abort("shutdown", "", at(5)));
    let games = [game(2).resigned_at(5), aborted, game(0).resigned_at(5), game(1)];
    let store = store_with(backend, &games);
    let running = SavedTournament { id, request_id: Some([1; 16]), ended: None, record: "plan".into() };
    let other = SavedTournament { id: newer, request_id: None, ended: Some(at(99).wall), record: String::new() };
    store.save_tournament(&running).unwrap();
    store.save_tournament(&other).unwrap();
    for which in [
        TournamentSelector::RequestId([1; 16]),
        TournamentSelector::Unfinished,
        TournamentSelector::Page { before: Some(newer), count: 9 },
    ] {
        assert_eq!(store.find_tournaments(which), Ok(vec![id]));
    }
    assert_eq!(store.load_tournament(id), Ok(Some(running.clone())));

    let kept = || games.each_ref().map(|played| store.load(played.id()).unwrap().is_some());
    prune(&store, 20);
    assert_eq!(kept(), [true, false, true, true]);
    assert_eq!(store.tournament_games(id, 0, 9), Ok(vec![(0, games[2].id()), (2, games[0].id())]));
    assert_eq!(store.tournament_games(id, 1, 1), Ok(vec![(2, games[0].id())]));
    assert_eq!(store.count_tournament_games(id), Ok(2));
    store.save_tournament(&SavedTournament { ended: Some(at(10).wall), ..running }).unwrap();
    prune(&store, 20);
    assert_eq!(kept(), [false, false, false, true]);
    assert_eq!(store.find_tournaments(TournamentSelector::Page { before: None, count: 9 }), Ok(vec![newer]));
}

pub fn a_tournament_that_is_refilled_has_only_those_games_and_the_others_stay(backend: &impl TestStorage) {
    let id = TournamentId(uuid::Uuid::now_v7());
    let games: Vec<_> =
        (0..3).map(|number| PlayedGame::in_slot(Slot { tournament: id, number }).resigned_at(5)).collect();
    let store = store_with(backend, &games);
    let slots = [(0, games[2].id()), (7, games[0].id())];
    let saved = SavedTournament { id, request_id: None, ended: None, record: "revised".into() };
    store.refill_tournament(&saved, &slots).unwrap();
    assert_eq!(store.tournament_games(id, 0, 9).unwrap(), slots);
    assert_eq!(store.load_tournament(id).unwrap(), Some(saved));
    assert_eq!(store.load(games[1].id()).unwrap(), Some(games[1].record()));
}

pub fn a_large_tournament_goes_at_once_and_its_games_a_few_at_a_time<S: TestStorage>(backend: &S) {
    let id = TournamentId(uuid::Uuid::now_v7());
    let games: Vec<_> =
        (0..2100).map(|number| PlayedGame::in_slot(Slot { tournament: id, number }).resigned_at(5)).collect();
    let store = store_with(backend, &games);
    let saved = SavedTournament { id, request_id: None, ended: Some(at(6).wall), record: String::new() };
    store.save_tournament(&saved).unwrap();
    assert_eq!(store.prune(at(9).wall), Ok(true));
    assert_eq!(store.load_tournament(id), Ok(None));
    assert!(store.count_tournament_games(id).unwrap() > 0);
    drop(store);

    let store = backend.open();
    S::take_over(&store);
    prune(&store, 9);
    assert_eq!(store.count_tournament_games(id), Ok(0));
    assert_eq!(list(&store, &Filter::default(), None, 9), Vec::new());
}
