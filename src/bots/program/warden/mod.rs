//! The one thread that looks at running programs. It measures them, ends those that pass their limits,
//! and stops again whatever wakes in a pause.

mod caps;
mod census;
mod meter;
mod procfs;
mod round;
mod turns;
mod ward;

use std::io;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use parking_lot::Mutex;
use rustix::process::Pid;

pub use caps::Caps;
pub use ward::{Origin, Ward};

use self::round::Round;
use super::process::Family;

const TICK: Duration = Duration::from_millis(10);

/// The queue holds at most the programs that were started during one tick.
static ARRIVALS: Mutex<Option<mpsc::Sender<Round>>> = Mutex::new(None);

/// The program is looked at for as long as the ward is kept.
pub fn admit(family: Arc<Family>, origin: Origin, caps: Caps) -> io::Result<Arc<Ward>> {
    let ward = Arc::new(Ward::new(family, origin, caps));
    let mut slot = ARRIVALS.lock();
    let arrivals = match &mut *slot {
        Some(arrivals) => arrivals,
        None => {
            let (arrivals, queue) = mpsc::channel();
            std::thread::Builder::new().name("warden".into()).spawn(move || patrol(&queue))?;
            slot.insert(arrivals)
        }
    };
    arrivals.send(Round::new(&ward)).map_err(|_| io::Error::other("the thread that watches programs has ended"))?;
    Ok(ward)
}

/// Of a process with one thread. Fails where the kernel does not list children, without which no program can
/// be followed.
pub fn first_child(parent: Pid) -> io::Result<Pid> {
    let child = procfs::children(parent, parent, 1).first().copied();
    child.ok_or_else(|| io::Error::other("/proc lists no children of its first process"))
}

fn patrol(arrivals: &mpsc::Receiver<Round>) {
    while let Ok(first) = arrivals.recv() {
        let mut rounds = vec![first];
        while !rounds.is_empty() {
            std::thread::sleep(TICK);
            rounds.extend(arrivals.try_iter());
            rounds.retain_mut(Round::visit);
        }
    }
}
