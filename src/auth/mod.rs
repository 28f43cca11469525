//! Who calls, what each caller may do, and the tokens that stand for a seat or an organizer.

mod keys;
mod quota;
mod tokens;

pub use keys::{Caller, Keys, MIN_KEY_BYTES, Role};
pub use quota::{StreamPermit, StreamQuota};
pub use tokens::{Grant, Secret};
