//! The hashes of each agent's files, to detect a program that has changed since it played. This is also their stored
//! form, so add to these types only with `#[serde(default)]`, and change no stored name.
//!
//! Of a shared directory, only the files that the command names are compared. A file that changed while a bot with no
//! sandbox played counts as that bot's own output from then on, unless it is source code. New files that such a bot
//! writes during `--check` do count as a change, since a check stores nothing.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::bots::file_hashes::FileHashes;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProgramHashes {
    /// By the agent's name.
    programs: BTreeMap<String, HashedProgram>,
    /// The agents whose games are being played again, until the tournament is over.
    pub replaying: BTreeSet<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct HashedProgram {
    /// Each file's hash, by its path.
    files: BTreeMap<String, String>,
    /// The files that the program writes itself. Changes to them are ignored.
    own: BTreeSet<String>,
    /// The program has been able to write since its files were last examined.
    #[serde(rename = "is_unsettled")]
    may_have_written: bool,
}

impl ProgramHashes {
    /// Records `file_hashes` as the program that plays the agent's games from now on.
    pub fn record(&mut self, agent: &str, file_hashes: &FileHashes) {
        let program = self.programs.entry(agent.into()).or_default();
        program.own.retain(|path| file_hashes.get(path).is_none_or(|item| !item.is_code));
        program.files = file_hashes.iter().map(|(path, item)| (path.clone(), item.hash.clone())).collect();
    }

    pub fn knows(&self, agent: &str) -> bool {
        self.programs.contains_key(agent)
    }

    pub fn keep_only(&mut self, is_kept: impl Fn(&str) -> bool) {
        self.programs.retain(|agent, _| is_kept(agent));
    }

    /// Call it before an agent plays, if the agent can write to its real files.
    pub fn expect_own_writes(&mut self, agent: &str) {
        if let Some(program) = self.programs.get_mut(agent) {
            program.may_have_written = true;
        }
    }

    /// Treats each file that has changed since [`Self::expect_own_writes`] as written by the agent itself, unless it is code.
    pub fn accept_own_writes(&mut self, agent: &str, file_hashes: &FileHashes) {
        let Some(program) = self.programs.get_mut(agent) else { return };
        if !program.may_have_written {
            return;
        }
        let is_its_own = |path: &String| file_hashes.get(path).is_none_or(|item| !item.is_code);
        let written: Vec<_> = program.differences(file_hashes).filter(|path| is_its_own(path)).cloned().collect();
        program.own.extend(written);
        program.may_have_written = false;
    }

    /// The paths whose files have changed since the agent played its games.
    pub fn changes(&self, agent: &str, file_hashes: &FileHashes) -> BTreeSet<String> {
        match self.programs.get(agent) {
            Some(program) => program.differences(file_hashes).cloned().collect(),
            None => BTreeSet::new(),
        }
    }
}

impl HashedProgram {
    fn differences<'a>(&'a self, now: &'a FileHashes) -> impl Iterator<Item = &'a String> {
        let differs = |path: &&String| self.files.get(*path) != now.get(*path).map(|item| &item.hash);
        self.files.keys().chain(now.keys()).filter(differs).filter(|path| !self.own.contains(*path))
    }
}
