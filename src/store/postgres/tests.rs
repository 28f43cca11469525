//! The store's contract, leases and fencing, tested against a real PostgreSQL.

#[path = "../../../tests/integration/support/postgres.rs"]
#[allow(dead_code, reason = "the integration tests use more of it")]
mod server;

use self::server::Database;
use super::pool::STATEMENT_TIMEOUT;
use super::*;
use crate::store::contract::{PlayedGame, TestStorage, results};

const LEASE: Duration = Duration::from_secs(600);

impl TestStorage for Database {
    type Store = Postgres;

    fn new() -> Self {
        Self::start()
    }

    fn open(&self) -> Postgres {
        Postgres::open(pool::Database::at(self.url().parse().unwrap())).unwrap()
    }

    fn take_over(store: &Postgres) -> (WriterId, Vec<Record>) {
        store.pool.query("UPDATE nodes SET lease_end = '-infinity'", &[]).unwrap();
        assert!(store.mark_all_dead_if_idle().unwrap());
        let member = store.register("", LEASE).unwrap();
        store.try_to_become_coordinator(member).unwrap();
        let games = OrphanKind::ALL.map(|kind| store.adopt(member, kind, 1000).unwrap()).concat();
        (member.id, store.load_all(&games).unwrap().into_iter().map(|(_, record)| record.unwrap()).collect())
    }

    fn second_writer(&self, _: &Postgres) -> WriterId {
        self.open().join("", LEASE).unwrap().id
    }
}

crate::store::contract::suite!(Database);

fn node(database: &Database) -> (Postgres, ClusterMember) {
    let mut store = database.open();
    let member = store.join("", LEASE).unwrap();
    (store, member)
}

fn expire(store: &Postgres, member: ClusterMember) {
    store.pool.query("UPDATE nodes SET lease_end = '-infinity' WHERE id = $1", &[&member.id.0]).unwrap();
}

#[test]
fn nodes_that_start_at_once_make_the_tables_once_and_choose_one_coordinator() {
    let database = Database::start();
    let start = || {
        let (store, member) = node(&database);
        store.try_to_become_coordinator(member).unwrap();
    };
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(start);
        }
    });
    let (store, member) = node(&database);
    let nodes = store.renew(member, &NodeReport::default()).unwrap().unwrap().nodes;
    assert_eq!(nodes.len(), 7);
    assert_eq!(nodes.iter().filter(|node| node.is_coordinator).count(), 1);
}

#[test]
fn an_expired_lease_can_be_renewed_until_its_node_is_marked_dead_and_a_gap_is_refused() {
    let database = Database::start();
    let (store, member) = node(&database);
    let (other, other_member) = node(&database);
    let game = PlayedGame::new("tictactoe", "a", &[]).then_move().then_move();
    store.try_to_become_coordinator(member).unwrap();
    store.append(member.id, &game.commits[..1]).unwrap();
    assert_eq!(store.append(member.id, &game.commits[2..]), Ok(vec![game.id()]));
    assert_eq!(other.mark_expired_dead(other_member), Ok(Vec::new()));
    assert_eq!(other.adopt(other_member, OrphanKind::ForAnyNode, 9), Ok(Vec::new()));

    expire(&store, member);
    assert!(matches!(store.append(member.id, &game.commits[1..2]), Err(Error::Unavailable(_))));
    assert!(store.renew(member, &NodeReport::default()).unwrap().is_some());
    assert_eq!(store.append(member.id, &game.commits[1..2]), Ok(Vec::new()));

    expire(&store, member);
    assert_eq!(other.mark_expired_dead(other_member), Ok(vec![member.id]));
    assert!(store.renew(member, &NodeReport::default()).unwrap().is_none());
    assert_eq!(store.append(member.id, &game.commits[2..]), Ok(vec![game.id()]));
    assert_eq!(store.prune(WallTime::default()), Err(Error::Fenced));
    assert_eq!(other.renew(other_member, &NodeReport::default()).unwrap().unwrap().orphans, [OrphanKind::ForAnyNode]);
    assert_eq!(other.adopt(other_member, OrphanKind::ForAnyNode, 9), Ok(vec![game.id()]));
}

/// The commit is delayed inside its statement, after it has read the lease.
#[test]
fn a_commit_that_races_with_its_nodes_death_is_acknowledged_only_if_the_next_owner_sees_it() {
    let database = Database::start();
    let (store, member) = node(&database);
    let (other, other_member) = node(&database);
    let game = PlayedGame::new("tictactoe", "a", &[]).then_move();
    store.append(member.id, &game.commits[..1]).unwrap();
    let slow =
        "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(3); RETURN NEW; END';
        CREATE TRIGGER slow BEFORE INSERT ON log FOR EACH ROW EXECUTE FUNCTION slow()";
    store.pool.run_script(STATEMENT_TIMEOUT, slow).unwrap();
    store.renew(ClusterMember { lease: Duration::from_secs(1), ..member }, &NodeReport::default()).unwrap();
    std::thread::scope(|scope| {
        let commit = scope.spawn(|| store.append(member.id, &game.commits[1..]));
        while other.mark_expired_dead(other_member).unwrap().is_empty() {}
        let inherited = other.load(game.id()).unwrap().unwrap();
        let is_acknowledged = commit.join().unwrap() == Ok(Vec::new());
        assert_eq!(inherited == game.record(), is_acknowledged);
    });
}

/// The first commit is held after it has written all its rows.
#[test]
fn a_result_whose_commit_is_overtaken_comes_after_the_other() {
    let database = Database::start();
    let (store, member) = node(&database);
    let (other, other_member) = node(&database);
    let slow = PlayedGame::new("tictactoe", "a", &[]).resigned_at(5);
    let fast = PlayedGame::new("tictactoe", "a", &[]).resigned_at(9);
    let hold = "CREATE TABLE released ();
        CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN WHILE NOT EXISTS (SELECT FROM released) LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NULL; END';
        CREATE TRIGGER hold AFTER INSERT ON new_results FOR EACH ROW WHEN (NEW.ended_us = 5) EXECUTE FUNCTION hold()";
    store.pool.run_script(STATEMENT_TIMEOUT, hold).unwrap();
    let cursor = std::thread::scope(|scope| {
        scope.spawn(|| store.append(member.id, &slow.commits).unwrap());
        while other.pool.query("SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep'", &[]).unwrap().is_empty() {}
        other.append(other_member.id, &fast.commits).unwrap();
        let (found, cursor) = results(&other, &Filter::default(), None).unwrap();
        other.pool.query("INSERT INTO released DEFAULT VALUES", &[]).unwrap();
        assert_eq!(found, [fast.id()]);
        cursor
    });
    assert_eq!(results(&other, &Filter::default(), Some(cursor)).unwrap().0, [slow.id()]);
}
