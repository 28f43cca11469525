//! A store, for async code.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::{Commit, Epoch, Error, Store};
use crate::error;

/// A store that has been claimed. Cheap to clone.
#[derive(Clone)]
pub struct StoreHandle {
    store: Arc<dyn Store>,
    epoch: Epoch,
    /// Calls wait here, so that they do not each hold a thread.
    turnstile: Arc<Semaphore>,
}

impl StoreHandle {
    pub fn new(store: Arc<dyn Store>, epoch: Epoch) -> Self {
        Self { store, epoch, turnstile: Arc::new(Semaphore::new(2)) }
    }

    pub async fn append(&self, commits: Arc<Vec<Commit>>) -> Result<(), Error> {
        let (store, epoch) = (self.store.clone(), self.epoch);
        let written = tokio::task::spawn_blocking(move || store.append(epoch, &commits)).await;
        written.unwrap_or_else(|error| Err(Error::Unavailable(error.to_string())))
    }

    /// Calls the store, off the runtime's threads.
    pub async fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(&dyn Store) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, error::Error> {
        let (_turn, store) = (self.turnstile.acquire().await, self.store.clone());
        let done = tokio::task::spawn_blocking(move || call(&*store)).await;
        Ok(done.map_err(|error| error::Error::StoreUnavailable(format!("failed: {error}")))??)
    }

    pub async fn close(&self) {
        let close = |store: &dyn Store| {
            store.close();
            Ok(())
        };
        let _ = self.call(close).await;
    }
}
