//! `--set`, for the commands that run bots locally.

use std::path::PathBuf;

use crate::bots::{Protocol, SandboxSettings};
use crate::cli::Result;
use crate::config::local_agent::LocalEntry;
use crate::config::sandbox;
use crate::config::set_flag::{PlayerSettings, Setting};

#[derive(clap::Args)]
pub struct PlayerArgs {
    /// A player's setting, as in a tournament file, such as startup=3s;
    /// a.KEY is for the first player alone, b.KEY for the second, and so on.
    /// The keys are name, timeout, clock, margin, command, dir, protocol, startup, env.NAME, option.NAME, nodes,
    /// depth, info.NAME, line_end, reuse, pause, sandbox, memory, total_memory, processes and readable
    #[arg(long = "set", value_name = "KEY=VALUE")]
    pub settings: Vec<Setting>,
}

impl PlayerArgs {
    /// Each player's settings. `words` are the two players' arguments on the command line.
    pub fn for_both_players<'a>(&'a self, words: [&'a str; 2], protocol: Option<Protocol>) -> [PlayerSettings<'a>; 2] {
        [0, 1].map(|index| PlayerSettings::new(index, &words, protocol, &self.settings))
    }

    /// Like [`Self::for_both_players`], for any number of players.
    pub fn for_each_player<'a>(&'a self, words: &'a [String], protocol: Option<Protocol>) -> Vec<PlayerSettings<'a>> {
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        (0..words.len()).map(|index| PlayerSettings::new(index, &words, protocol, &self.settings)).collect()
    }
}

/// Sandboxes each program if its own or the `shared` settings ask for it, and hides the `private` paths from it.
pub fn confine<'a>(
    entries: impl IntoIterator<Item = (&'a str, &'a mut LocalEntry)>,
    shared: &SandboxSettings,
    private: &[PathBuf],
) -> Result {
    let programs = entries.into_iter().filter_map(|(word, entry)| Some((word, entry.program_mut()?)));
    Ok(sandbox::confine(programs, shared, private)?)
}
