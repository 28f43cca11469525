//! The games that can be asked for by name.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use super::parameter::{self, Parameter, SpecError};
use super::script::program::{self, RulesCommand};
use super::script::{Script, ScriptError, Scripted, check_game_name, file, shipped};
use super::{Compiled, GameKind, Look, Rules, RulesPattern, builtin};
use crate::text::quoted;

/// Longer than any canonical spec.
const MAX_SPEC_BYTES: usize = 2048;

/// The built-in games, the scripts of a folder, and rules programs. Each of those is loaded once, so a look-up never runs it.
#[derive(Clone, Default)]
pub struct Catalogue {
    scripts: BTreeMap<String, Result<LoadedScript, ScriptError>>,
    /// The names of scripts that may no longer be playable, but that stored games may have used.
    retired: BTreeSet<String>,
}

#[derive(Clone)]
struct LoadedScript {
    script: Arc<Script>,
    /// `None` for a program.
    path: Option<Arc<Path>>,
}

/// A game's entry in the list of rules.
pub struct RulesSummary<'a> {
    pub name: &'a str,
    pub description: &'a str,
    pub parameters: &'a [Parameter],
    pub example_spec: &'a str,
    /// A legal first move under `example_spec`.
    pub example_move: &'a str,
    pub kind: GameKind,
    pub look: Look<'a>,
}

impl Catalogue {
    /// Loads the scripts in `dir`. A script that fails is listed by [`Self::load_errors`], and the rest still work.
    pub fn with_folder(dir: &Path) -> Result<Self, SpecError> {
        let mut catalogue = Self::default();
        for path in file::scripts_in(dir)? {
            let name = file::name_of(&path);
            if is_built_in(&name) {
                return Err(name_clash(&path, "a built-in game"));
            }
            let loaded = file::read(&path).map(|script| LoadedScript { script, path: Some(file::absolute(&path)) });
            if catalogue.scripts.insert(name, loaded).is_some() {
                return Err(name_clash(&path, "another script there"));
            }
        }
        Ok(catalogue)
    }

    /// Starts a program, and offers its game as `name`. If the program fails, it is listed by [`Self::load_errors`].
    pub fn add_program(&mut self, name: &str, command: RulesCommand) -> Result<(), String> {
        let name = name.to_lowercase();
        check_game_name(&name)?;
        if is_built_in(&name) || self.scripts.contains_key(&name) {
            return Err("is the name of another game; choose another".into());
        }
        let loaded = program::load(command, Some(&name));
        self.scripts.insert(name, loaded.map(|script| LoadedScript { script, path: None }));
        Ok(())
    }

    /// Starts a program, and returns its game, which has the name that the program gives. `spec` may give parameters,
    /// as in `nim:heaps=4` or `heaps=4`.
    pub fn look_up_program(command: RulesCommand, spec: Option<&str>) -> Result<Rules, SpecError> {
        let script = program::load(command, None)?;
        let name = script.name();
        let refuse = |problem| Err(SpecError::BadScript(format!("the program's game is named {name}, {problem}")));
        if is_built_in(&name) {
            return refuse("as a built-in game is; give it another `name`".into());
        }
        let spec = spec.unwrap_or_default().trim();
        let settings = match parameter::split(spec) {
            (given, settings) if given.is_empty() || given == name => settings,
            (given, "") if given.contains('=') => spec,
            _ => return refuse(format!("but the rules are given as {}", quoted(spec))),
        };
        Scripted::new(script, settings, None).map(Rules::Scripted)
    }

    /// The scripts that failed to load, by name.
    pub fn load_errors(&self) -> impl Iterator<Item = (&str, &ScriptError)> {
        self.scripts.iter().filter_map(|(name, loaded)| Some((name.as_str(), loaded.as_ref().err()?)))
    }

    /// Lets a pattern name the games of these scripts, even if they can no longer be played.
    pub fn remember(&mut self, files: &[String]) {
        self.retired.extend(files.iter().map(|name| file::name_of(name.as_ref())));
    }

    /// Like [`Self::remember`], for every script that `earlier` has or remembers.
    pub fn remember_all_of(&mut self, earlier: &Self) {
        self.retired.extend(earlier.retired.iter().chain(earlier.scripts.keys()).cloned());
    }

    pub fn look_up(&self, spec: &str) -> Result<Rules, SpecError> {
        let (name, settings) = parameter::split(spec);
        if let Some(family) = builtin::family(&name) {
            return Compiled::new(family, settings).map(Rules::Compiled);
        }
        let (script, path) = self.script(&name)?;
        Scripted::new(script.clone(), settings, path).map(Rules::Scripted)
    }

    /// Like [`Self::look_up`], but `spec` may also name a script's file, relative to `dir`. Since this reads files,
    /// never pass it text from a request.
    pub fn look_up_or_read(&self, spec: &str, dir: &Path) -> Result<Rules, SpecError> {
        let Some((path, settings)) = file::split(spec) else { return self.look_up(spec) };
        let path = dir.join(path);
        let script = file::read(&path)?;
        let is_a_copy = shipped::find(&script.name()).is_some_and(|shipped| shipped.hash == script.hash);
        if is_built_in(&script.name()) && !is_a_copy {
            return Err(name_clash(&path, "a built-in game"));
        }
        Scripted::new(script, settings, Some(file::absolute(&path))).map(Rules::Scripted)
    }

    /// Parses a pattern, which must name a game that is in the catalogue or is remembered.
    pub fn pattern(&self, text: &str) -> Result<RulesPattern, SpecError> {
        let (name, _) = parameter::split(text);
        let written = RulesPattern::as_written(text);
        if matches!(written, RulesPattern::Family(_)) && self.names().any(|known| known == name) {
            return Ok(written);
        }
        match self.look_up(text) {
            Ok(rules) => Ok(RulesPattern::Exactly(rules.spec().into())),
            Err(_) if self.retired.contains(&name) && !is_built_in(&name) && text.len() <= MAX_SPEC_BYTES => {
                Ok(written)
            }
            Err(error) => Err(error),
        }
    }

    /// A game's script, and the file that it was read from, if any. Fails for a compiled game, which has no script.
    pub fn script(&self, name: &str) -> Result<(&Arc<Script>, Option<Arc<Path>>), SpecError> {
        match (shipped::find(name), self.scripts.get(name)) {
            (Some(script), _) => Ok((script, None)),
            (None, Some(Ok(loaded))) => Ok((&loaded.script, loaded.path.clone())),
            (None, Some(Err(error))) => Err(error.clone().into()),
            (None, None) if builtin::family(name).is_some() => {
                let scripts: Vec<_> = shipped::names().collect();
                Err(SpecError::BadScript(format!(
                    "{name} is compiled in, and has no script; try {}",
                    scripts.join(", ")
                )))
            }
            (None, None) => {
                Err(SpecError::UnknownName { name: name.into(), known: self.names().collect::<Vec<_>>().join(", ") })
            }
        }
    }

    /// The built-in games come first.
    pub fn summaries(&self) -> impl Iterator<Item = RulesSummary<'_>> {
        let compiled = builtin::FAMILIES.iter().map(|family| RulesSummary {
            name: family.name,
            description: family.description,
            parameters: family.parameters,
            example_spec: family.example_spec,
            example_move: family.example_move,
            kind: GameKind::CLASSIC,
            look: family.look,
        });
        let scripted = self.names().filter_map(|name| {
            let (script, _) = self.script(name).ok()?;
            let manifest = script.manifest().ok()?;
            Some(RulesSummary {
                name,
                description: &manifest.description,
                parameters: &manifest.parameters,
                example_spec: name,
                example_move: &manifest.example_move,
                kind: manifest.kind,
                look: manifest.look(),
            })
        });
        compiled.chain(scripted)
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        let loaded = self.scripts.iter().filter(|(_, loaded)| loaded.is_ok()).map(|(name, _)| name.as_str());
        built_in_names().chain(loaded)
    }
}

fn built_in_names<'a>() -> impl Iterator<Item = &'a str> {
    builtin::FAMILIES.iter().map(|family| family.name).chain(shipped::names()).map(|name| -> &'a str { name })
}

pub fn is_built_in(name: &str) -> bool {
    built_in_names().any(|known| known == name)
}

fn name_clash(path: &Path, other: &str) -> SpecError {
    let file = file::shown(path);
    let name = file::name_of(path);
    SpecError::BadScript(format!("{file} would be the game {name}, which is the name of {other}; rename the file"))
}

impl FromStr for Rules {
    type Err = SpecError;

    /// Looks among the built-in games only.
    fn from_str(spec: &str) -> Result<Self, SpecError> {
        Catalogue::default().look_up(spec)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::Position;

    #[test]
    fn specs_have_one_canonical_form() {
        for (given, canonical) in [
            ("tictactoe:size=3", "tictactoe"),
            (" TicTacToe : size = 26 ", "tictactoe:size=26"),
            ("mnk:k=4,height=6,width=7", "mnk:width=7,height=6,k=4"),
            (" Kalah : seeds = 4 ", "kalah"),
            ("gomoku:exact=false,size=15", "gomoku"),
            ("go:komi=7.50,size=19", "go"),
            ("go:komi=7.0,size=9", "go:size=9,komi=7"),
            ("go:komi=-0.5", "go:komi=-0.5"),
            ("go:komi=-0", "go:komi=0"),
            ("gomoku:exact=true,size=9", "gomoku:size=9,exact=true"),
        ] {
            assert_eq!(given.parse::<Rules>().unwrap().spec(), canonical);
        }
    }

    #[test]
    fn the_error_for_a_bad_spec_names_the_problem() {
        for (spec, expected) in [
            ("shogi", "the rules are tictactoe, mnk, gomoku"),
            ("tictactoe:size=0", "from 1 to 26, not \"0\""),
            ("tictactoe:size=27", "from 1 to 26"),
            ("tictactoe:side=3", "no \"side\", only size"),
            ("tictactoe:4", "not key=value"),
            ("tictactoe:size=3,size=4", "twice"),
            ("mnk:width=3,height=3", "k is missing"),
            ("mnk:width=3,height=3,k=4", "no line of 4 fits"),
            ("gomoku:size=4", "no line of 5 fits"),
            ("gomoku:exact=1", "true or false"),
            ("go:size=1", "from 2 to 25"),
            ("go:size=26", "from 2 to 25"),
            ("go:komi=6.25", "a multiple of 0.5 from -625 to 625, not \"6.25\""),
            ("go:komi=nan", "a multiple of 0.5"),
            ("go:komi=626", "a multiple of 0.5"),
        ] {
            let error = spec.parse::<Rules>().unwrap_err().to_string();
            assert!(error.contains(expected), "{spec}: {error}");
        }
    }

    #[test]
    fn each_example_is_playable() {
        for RulesSummary { example_spec, example_move, .. } in Catalogue::default().summaries() {
            let position = Position::start(&example_spec.parse().unwrap()).unwrap();
            assert_eq!(&*position.judge(position.to_move(), example_move).unwrap().unwrap(), example_move);
        }
    }
}
