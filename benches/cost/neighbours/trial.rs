//! Runs one load and the players, each on a thread of its own, and watches the server meanwhile.

use std::any::Any;
use std::thread;
use std::time::Duration;

use futures_util::future::LocalBoxFuture;
use rustix::process::Signal;

use super::players;
use super::scene::{Findings, Scene};
use crate::process::Server;
use crate::report::MIB;

const TOO_MANY_THREADS: usize = 32;

/// A server that passes this is killed, to spare the machine.
const MOST_RESIDENT_BYTES: usize = 2048 * MIB;

/// For a load and its set-up.
const PATIENCE: Duration = Duration::from_mins(2);

/// The load shares this machine's cores with the server, but would in real life be elsewhere.
const LOAD_NICENESS: i32 = 10;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(20);

pub type Load = for<'a> fn(&'a Scene<'a>) -> LocalBoxFuture<'a, ()>;

pub fn run(server: &Server, load: Load, scale: usize) -> Findings {
    let scene = Scene::new(server, scale);
    thread::scope(|scope| {
        let players = scope.spawn(|| block_on(players::play(&scene)));
        let neighbour = scope.spawn(|| {
            let _ends_the_games = scene.is_over.drop_guard_ref();
            // On Linux this holds for the calling thread only.
            rustix::process::nice(LOAD_NICENESS).unwrap();
            if block_on(async { tokio::time::timeout(PATIENCE, load(&scene)).await }).is_err() {
                scene.fault(format!("the load had not ended after {PATIENCE:?}"));
            }
        });
        watch_server(&scene);
        for panic in [neighbour.join(), players.join()].into_iter().filter_map(Result::err) {
            scene.fault(message_of(&*panic).into());
        }
    });
    scene.findings.into_inner()
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

fn message_of(panic: &(dyn Any + Send)) -> &str {
    panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap_or("a check failed")
}

fn watch_server(scene: &Scene) {
    let (mut threads, mut bytes, mut bytes_alone) = (0, 0, 0);
    while !scene.is_over.is_cancelled() {
        thread::sleep(SAMPLE_INTERVAL);
        let Some(peak) = scene.server.peak_resident_bytes() else { return scene.fault("the server died".into()) };
        (threads, bytes) = (scene.server.threads().max(threads), peak);
        if !scene.has_begun() {
            bytes_alone = bytes;
        }
        if bytes > MOST_RESIDENT_BYTES {
            scene.fault(format!("the server passed {} MiB, and was killed", MOST_RESIDENT_BYTES / MIB));
            scene.server.signal(Signal::KILL);
            break;
        }
    }
    scene.note(format!(
        "server: at most {threads} threads and {} MiB ({} MiB before the load)",
        bytes / MIB,
        bytes_alone / MIB
    ));
    if threads >= TOO_MANY_THREADS {
        scene.fault(format!("the server had {threads} threads"));
    }
}
