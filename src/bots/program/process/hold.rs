//! Holds threads that SIGSTOP does not, such as those with a timer that sends SIGCONT.

use std::sync::mpsc;

use rustix::process::Pid;

use crate::bots::program::kernel;

/// A thread that traces them. They are let go when this is dropped, since that ends the thread.
pub struct Hold(mpsc::SyncSender<Vec<Pid>>);

impl Hold {
    pub fn begin() -> Option<Self> {
        let (sender, batches) = mpsc::sync_channel::<Vec<Pid>>(1);
        let seize_all = || batches.into_iter().flatten().for_each(|thread| drop(kernel::seize(thread)));
        std::thread::Builder::new().name("hold".into()).spawn(seize_all).ok()?;
        Some(Self(sender))
    }

    /// Any that it misses can be added again.
    pub fn add(&self, threads: Vec<Pid>) {
        let _ = self.0.try_send(threads);
    }
}
