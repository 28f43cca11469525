//! Helpers that the tests share. The other folders of tests import from here, and never from each other.

mod certificates;
mod channels;
mod command;
mod connect_process;
mod contest;
mod engine;
mod failing_proxy;
mod feed;
mod fixed_game;
mod fixtures;
mod game;
mod invariants;
mod keys;
mod listing;
mod load;
#[cfg(target_os = "linux")]
mod memory;
mod play_bot;
mod play_stream;
#[cfg(feature = "cluster-tests")]
mod postgres;
mod process;
mod proxy;
mod refusal;
mod requests;
mod results;
mod server;
mod simulated_teams;
mod store;
mod stress_bot;
mod tournament;
mod traces;
mod waiting;
mod watcher;
mod workdir;

pub use certificates::*;
pub use channels::*;
pub use command::*;
pub use connect_process::*;
pub use contest::*;
pub use engine::*;
pub use failing_proxy::*;
pub use feed::*;
pub use fixed_game::*;
pub use fixtures::*;
pub use game::*;
pub use invariants::*;
pub use keys::*;
pub use listing::*;
pub use load::*;
#[cfg(target_os = "linux")]
pub use memory::*;
pub use play_bot::*;
pub use play_stream::*;
#[cfg(feature = "cluster-tests")]
pub use postgres::*;
pub use process::*;
pub use proxy::*;
pub use refusal::*;
pub use requests::*;
pub use results::*;
pub use server::*;
pub use simulated_teams::*;
pub use store::*;
pub use tournament::*;
pub use traces::*;
pub use waiting::*;
pub use watcher::*;
pub use workdir::*;
