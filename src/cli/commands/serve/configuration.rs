//! What `referee serve` makes of its config file, its `--rules-dir` and the flags that go with them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::demo;
use crate::arena::{CoreShares, Limits, Sharing, check_fit};
use crate::auth::Keys;
use crate::bots::{Strategy, check_options};
use crate::cli::{Error, Result, secrets};
use crate::config::server::{NamedBot, ServerConfigFile};
use crate::config::{self, cores, sandbox};
use crate::node::LiveConfig;
use crate::rules::Catalogue;
use crate::{ladder, text};

pub struct ConfigSources {
    pub file: Option<PathBuf>,
    pub rules_dir: Option<PathBuf>,
    pub bots: Vec<NamedBot>,
    pub no_pause: bool,
    pub cores: Option<usize>,
    pub has_demo_ladder: bool,
    /// What no bot may see.
    pub private: Vec<PathBuf>,
}

#[derive(Clone)]
pub struct Configuration {
    pub keys: Keys,
    pub catalogue: Catalogue,
    pub bots: Vec<NamedBot>,
    pub ladders: Vec<ladder::LadderSettings>,
    pub cores: CoreShares,
    has_demo_ladder: bool,
}

impl ConfigSources {
    /// Blocks.
    pub fn read(&self) -> Result<Configuration> {
        let mut catalogue = match &self.rules_dir {
            Some(folder) => Catalogue::with_folder(folder).map_err(Error::failed)?,
            None => Catalogue::default(),
        };
        let mut config = self.read_file(|path| ServerConfigFile::read(path, &mut catalogue))?;
        if self.no_pause {
            config.sandbox.pause = Some(false);
        }
        let mut bots = distinct(config.bots.into_iter().chain(self.bots.clone()))?;
        check_teams(&config.keys, &bots)?;
        sandbox::confine(bots.iter_mut().filter_map(NamedBot::named_program), &config.sandbox, &self.private)?;
        let programs: Vec<_> = bots.iter().filter_map(|bot| Some((&*bot.name, bot.program()?))).collect();
        let cores = match self.cores.or(config.cores) {
            Some(size) => cores::of_size(size, &programs)?,
            None => cores::for_server(&programs),
        };
        Ok(Configuration {
            keys: config.keys,
            catalogue,
            bots,
            ladders: config.ladders,
            cores,
            has_demo_ladder: self.has_demo_ladder,
        })
    }

    /// Apart from [`Self::read`], since a broken or slow script or bot must not keep a key from being withdrawn. Blocks.
    pub fn read_keys(&self, in_use: &Configuration) -> Result<Keys> {
        let keys = self.read_file(ServerConfigFile::read_without_games)?.keys;
        check_teams(&keys, &in_use.bots)?;
        Ok(keys)
    }

    /// With the keys of the environment.
    fn read_file(&self, read: impl FnOnce(&Path) -> config::Result<ServerConfigFile>) -> Result<ServerConfigFile> {
        let mut config = match &self.file {
            Some(path) => read(path)?,
            None => ServerConfigFile::default(),
        };
        secrets::add_from_environment(&mut config.keys)?;
        Ok(config)
    }
}

impl Configuration {
    /// Also logs what deserves a warning.
    pub fn live_config(&self, limits: &Limits) -> Result<LiveConfig> {
        self.log_warnings();
        for ladder in &self.ladders {
            check_ladder(ladder, &self.bots, limits)?;
        }
        let mut config = LiveConfig {
            catalogue: self.catalogue.clone(),
            bots: self.bots.iter().map(|bot| (bot.name.clone(), bot.bot())).collect(),
            ladders: self.ladders.clone(),
        };
        if self.has_demo_ladder {
            demo::add_ladder(&mut config);
        }
        Ok(config)
    }

    /// Checks that each engine takes its options.
    pub async fn check_options(&self) -> Result {
        for bot in &self.bots {
            let Some(program) = bot.program() else { continue };
            let rules = program.classic_protocol().sample_rules();
            check_options(&bot.name, program, &rules).await.map_err(|why| Error::Usage(format!("the bot {why}")))?;
        }
        Ok(())
    }

    /// `None` if games run anywhere.
    pub fn describe_cores(&self) -> Option<String> {
        let games = if self.cores.sharing == Sharing::Exclusive { "game" } else { "ladder or tournament game" };
        Some(format!("each {games} with a spawned bot {}", cores::describe(&self.cores)?))
    }

    fn log_warnings(&self) {
        for (name, fault) in self.catalogue.load_errors() {
            tracing::warn!("the game {} is not offered: {fault}", text::quoted(name));
        }
        let mut programs = self.bots.iter().filter_map(NamedBot::program);
        if !self.keys.is_empty()
            && rustix::process::geteuid().is_root()
            && programs.any(|program| program.confinement.is_none())
        {
            tracing::warn!(
                "spawned bots will run as root, and so can read the API keys; run the referee as another user"
            );
        }
        for bot in &self.bots {
            // A program that is missing may yet be built, so it gets only a warning.
            let Some(program) = bot.program() else { continue };
            if let Some(why) = program.why_missing() {
                tracing::warn!("the bot {} will lose its games, since {why}", text::quoted(&bot.name));
            } else if let Some(mistake) = program.mistake() {
                tracing::warn!("the command of the bot {} may not work: {mistake}", text::quoted(&bot.name));
            }
        }
    }
}

fn check_teams(keys: &Keys, bots: &[NamedBot]) -> Result {
    let built_in = Strategy::ALL.iter().map(|strategy| strategy.name());
    let taken: BTreeSet<_> = built_in.chain(bots.iter().map(|bot| bot.name.as_str())).map(text::folded).collect();
    let Some(team) = keys.teams().find(|team| taken.contains(&text::folded(team))) else { return Ok(()) };
    Err(Error::Usage(format!(
        "the team {} has the name of a built-in or configured bot; choose another",
        text::quoted(team)
    )))
}

/// Refuses what would otherwise only keep a ladder from playing.
fn check_ladder(ladder: &ladder::LadderSettings, bots: &[NamedBot], limits: &Limits) -> Result {
    let refuse = |why: String| Error::Usage(format!("the ladder {}: {why}", text::quoted(&ladder.name)));
    ladder.sample_game().check_sizes(limits).map_err(|error| refuse(error.to_string()))?;
    for name in &ladder.bots {
        let unfit = |why| refuse(format!("{} {why}", text::quoted(name)));
        let configured = bots.iter().find(|bot| bot.name == *name);
        let built_in = Strategy::ALL.iter().find(|strategy| strategy.name() == name);
        match (configured, built_in) {
            (Some(bot), _) => check_fit(&*bot.bot(), &ladder.sample_game()).map_err(unfit)?,
            (None, Some(strategy)) => strategy.check(&ladder.rules).map_err(unfit)?,
            (None, None) => tracing::warn!(
                "the ladder {} enters {}, which is no built-in or configured bot, so it plays only while connected",
                text::quoted(&ladder.name),
                text::quoted(name)
            ),
        }
    }
    Ok(())
}

fn distinct(configured: impl Iterator<Item = NamedBot>) -> Result<Vec<NamedBot>> {
    let bots: Vec<_> = configured.collect();
    let mut names = BTreeSet::new();
    match bots.iter().find(|bot| !names.insert(&bot.name)) {
        Some(duplicate) => {
            Err(Error::Usage(format!("two bots are named {}; give each its own name", text::quoted(&duplicate.name))))
        }
        None => Ok(bots),
    }
}
