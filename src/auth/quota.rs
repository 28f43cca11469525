//! The limit on open streams.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::error::{Error, Limit};

/// Counts one stream against the limit, until it is dropped.
pub type StreamPermit = OwnedSemaphorePermit;

pub struct StreamQuota {
    free: Arc<Semaphore>,
    limit: usize,
}

impl StreamQuota {
    pub fn new(limit: usize) -> Self {
        let limit = limit.min(Semaphore::MAX_PERMITS);
        Self { free: Arc::new(Semaphore::new(limit)), limit }
    }

    pub fn take(&self) -> Result<StreamPermit, Error> {
        let all_taken = |_| Limit::Streams.reached(format!("all {} streams are in use", self.limit));
        self.free.clone().try_acquire_owned().map_err(all_taken)
    }

    pub fn in_use(&self) -> usize {
        self.limit - self.free.available_permits()
    }
}
