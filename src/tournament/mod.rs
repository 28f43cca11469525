//! Tournaments and matches: their plans, schedules and standings, and the order in which their games are played.
//! Knows nothing of gRPC or HTTP.

mod agent_changes;
mod background;
mod check;
mod director;
mod draws;
mod game_list;
mod game_loop;
mod games_in_play;
mod lineup;
mod match_points;
mod match_stats;
mod match_stats_text;
mod pending_games;
mod plan;
mod points;
mod program_hashes;
mod progress;
mod registry;
mod repeats;
mod report;
mod result;
mod schedule;
mod scheduler;
mod scoreboard;
mod standings;
mod state;
mod storage;
mod stored_header;
mod stored_tournament;
mod table_design;
#[cfg(test)]
mod tests;
mod usage_totals;

pub use agent_changes::Revision;
pub use director::Director;
pub use game_loop::{TournamentStop, run};
pub use match_stats::{Forfeits, MatchStats};
pub use match_stats_text::MatchFigures;
pub use plan::{Agent, GroupDraw, OwnTimeControl, Plan, Scoring, TournamentFormat};
pub use program_hashes::ProgramHashes;
pub use report::CrossTableDetail;
pub use schedule::total_games;
pub use scoreboard::TopScore;
pub use state::{Tournament, TournamentSnapshot};
pub use stored_tournament::StoredTournament;
pub use usage_totals::UsageTotals;
