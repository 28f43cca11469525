//! A program that uses every public item of the released library. It passes by compiling.
//!
//! If it stops compiling, so do users' programs: fix the library, and leave this as it is. It only
//! grows, at a release, when `proto/` beside it also gets that release's files for `buf breaking`.

// Nothing here is called, and each literal ends as a user's must, since messages may gain fields.
#![allow(dead_code, clippy::needless_update, clippy::type_complexity)]

mod enums;
mod library;
mod messages;
mod services;
mod traits;
