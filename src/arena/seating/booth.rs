//! What the spawned bots of one game share: its cores, and the turn to start up.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// The numbers of some cores.
pub type CoreSet = Arc<[usize]>;

/// Lends each game a set of cores, first come first served. With no sets, games run anywhere and never wait.
pub struct Booths {
    /// `None` with no sets.
    vacancies: Option<Arc<Semaphore>>,
    free: Arc<Mutex<Vec<CoreSet>>>,
}

/// Its cores are free again when it is dropped.
#[derive(Default)]
pub struct Booth {
    loan: Option<Loan>,
    starting: tokio::sync::Mutex<()>,
}

struct Loan {
    cores: CoreSet,
    free: Arc<Mutex<Vec<CoreSet>>>,
    _vacancy: OwnedSemaphorePermit,
}

impl Booths {
    pub fn new(sets: &[CoreSet]) -> Self {
        Self {
            vacancies: (!sets.is_empty()).then(|| Arc::new(Semaphore::new(sets.len()))),
            free: Arc::new(Mutex::new(sets.to_vec())),
        }
    }

    /// Cancel-safe.
    pub async fn take(&self) -> Booth {
        let loan = async {
            let vacancy = self.vacancies.clone()?.acquire_owned().await.ok()?;
            Some(Loan { cores: self.free.lock().pop()?, free: self.free.clone(), _vacancy: vacancy })
        };
        Booth { loan: loan.await, ..Booth::default() }
    }
}

impl Booth {
    pub fn cores(&self) -> Option<&CoreSet> {
        self.loan.as_ref().map(|loan| &loan.cores)
    }

    /// Bots that are paused start up one after the other, so that neither can slow the other's start.
    pub async fn turn_to_start(&self) -> tokio::sync::MutexGuard<'_, ()> {
        self.starting.lock().await
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        self.free.lock().push(self.cores.clone());
    }
}

#[cfg(test)]
mod tests {
    use std::pin::pin;

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn no_two_games_share_a_core_and_one_that_stops_waiting_loses_none() {
        let booths = Booths::new(&[[0, 1].into(), [2, 3].into()]);
        let [first, second] = [(); 2].map(|()| booths.take().now_or_never().unwrap());
        assert_eq!([first.cores().unwrap().to_vec(), second.cores().unwrap().to_vec()], [[2, 3], [0, 1]]);
        let (mut gives_up, mut waits) = (booths.take().boxed(), pin!(booths.take()));
        assert!((&mut gives_up).now_or_never().is_none() && (&mut waits).now_or_never().is_none());
        drop((first, gives_up));
        assert_eq!(waits.now_or_never().unwrap().cores().unwrap()[..], [2, 3]);
    }
}
