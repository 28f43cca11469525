//! An agent that is entered in a local match or tournament.

use std::sync::Arc;

use crate::arena::{Bot, GameRequest, check_fit};
use crate::bots::{BuiltIn, ForfeitingBot, Program, Strategy, check_options};
use crate::rules::Rules;
use crate::tournament::Plan;

/// What plays for a local agent: a built-in bot, or a program.
#[derive(Clone)]
pub enum LocalEntry {
    BuiltIn(Strategy),
    Program(Box<Program>),
}

impl LocalEntry {
    pub fn parse(word: &str) -> Result<Self, String> {
        match word.parse() {
            Ok(strategy) => Ok(Self::BuiltIn(strategy)),
            Err(_) => Ok(Self::Program(Box::new(Program::new(word.parse()?)))),
        }
    }

    /// Describes how the agent is run. A stored tournament keeps this text, to detect changed settings.
    pub fn describe(&self, rules: &Rules) -> String {
        match self {
            Self::BuiltIn(strategy) => strategy.name().into(),
            // Only the staff's settings count. The contents of the folder are the student's.
            Self::Program(program) if let Some(submission) = &program.submission => submission.terms.clone(),
            // Marked, so that resuming from the wrong directory is refused instead of forfeiting the agent's games.
            Self::Program(program) if program.why_missing().is_some() => {
                format!("{}, missing", program.describe(rules))
            }
            Self::Program(program) => program.describe(rules),
        }
    }

    /// Checks that the agent can play in `plan`. The error completes the sentence "the bot ...".
    pub fn check(&self, plan: &Plan) -> Result<(), String> {
        let opening = if plan.has_openings() { vec![String::new()] } else { Vec::new() }.into();
        check_fit(&*self.to_bot(), &GameRequest { rules: plan.rules.clone(), opening, ..GameRequest::default() })
    }

    /// Checks that an engine takes its options. The error starts with `name`.
    pub async fn check_options(&self, name: &str, rules: &Rules) -> Result<(), String> {
        match self.program() {
            Some(program) => check_options(name, program, rules).await,
            None => Ok(()),
        }
    }

    /// Why the agent's program cannot be found. `None` if it can, or if the agent is built in.
    pub fn why_missing(&self) -> Option<String> {
        self.program()?.why_missing()
    }

    /// A name that is safe to publish. A command may hold a secret, so only its program's and script's names are used.
    pub fn title(&self) -> String {
        let Program { command, dir, .. } = match self {
            Self::BuiltIn(strategy) => return strategy.name().into(),
            Self::Program(program) => &**program,
        };
        let script = command.arguments.first().filter(|word| dir.clone().unwrap_or_default().join(word).is_file());
        let names = [&command.program].into_iter().chain(script).filter_map(|word| word.rsplit('/').next());
        names.collect::<Vec<_>>().join(" ")
    }

    pub fn program(&self) -> Option<&Program> {
        match self {
            Self::BuiltIn(_) => None,
            Self::Program(program) => Some(program),
        }
    }

    pub fn program_mut(&mut self) -> Option<&mut Program> {
        match self {
            Self::BuiltIn(_) => None,
            Self::Program(program) => Some(program),
        }
    }

    /// Like [`Self::to_bot`], but a missing program gives a bot that fails at once. Otherwise an interpreter whose
    /// script is missing would start, and could outlast an opponent that fails first.
    pub fn to_driver(&self) -> Arc<dyn Bot> {
        let Some(why) = self.why_missing() else { return self.to_bot() };
        let submission = self.program().and_then(|program| program.submission.as_ref());
        Arc::new(ForfeitingBot {
            why: format!("could not be started, since {why}"),
            log: submission.map(|submission| submission.build_log.clone()).unwrap_or_default(),
        })
    }

    pub fn to_bot(&self) -> Arc<dyn Bot> {
        match self {
            Self::BuiltIn(strategy) => Arc::new(BuiltIn::new(*strategy)),
            Self::Program(program) => Arc::new(Program::clone(program)),
        }
    }
}
