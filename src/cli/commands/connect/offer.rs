//! The games that a connected program offers to play, which depend on the protocol that it speaks.

use std::collections::BTreeMap;

use crate::bots::Program;
use crate::cli::{Error, Result};
use crate::rules::{GameKind, Rules, RulesPattern};
use crate::wire::pb;

pub struct GameOffer<'a> {
    program: &'a Program,
    /// Each `--rules`, with the game that it names.
    rules: Vec<(RulesPattern, Rules)>,
    /// What the server has said of its games, by name.
    pub server_kinds: Option<BTreeMap<String, GameKind>>,
}

impl<'a> GameOffer<'a> {
    pub fn new(program: &'a Program, patterns: &[RulesPattern]) -> Result<Self> {
        let mut rules = Vec::new();
        for pattern in patterns {
            let named = match pattern {
                RulesPattern::Exactly(spec) => Rules::parse_or_unknown(spec).map_err(Error::usage)?,
                RulesPattern::Family(name) => Rules::parse_lenient(name),
            };
            rules.push((pattern.clone(), named));
        }
        Ok(Self { program, rules, server_kinds: None })
    }

    /// Whether it names a game whose kind only the server can tell.
    pub fn needs_server_kinds(&self) -> bool {
        self.server_kinds.is_none() && self.rules.iter().any(|(_, rules)| matches!(rules, Rules::Unknown(_)))
    }

    /// One of the games on offer.
    pub fn sample_rules(&self) -> Rules {
        match self.rules.first() {
            Some((_, rules)) => rules.clone(),
            None => self.program.classic_protocol().sample_rules(),
        }
    }

    /// Adds the offer to `hello`. Fails if the program's protocol cannot carry one of the games.
    pub fn add_to(&self, hello: &mut pb::Hello) -> Result {
        let classic_protocol = self.program.classic_protocol();
        if self.rules.is_empty() {
            hello.rules = classic_protocol.usual_rules.iter().map(|&pattern| pattern.into()).collect();
            // A program is handed the other kinds only if it is known to speak json.
            hello.all_kinds = classic_protocol.carries_all_kinds;
            hello.takes_opening = classic_protocol.takes_position;
            let refuse = |why| Error::Usage(format!("the program {why}; give --protocol or --rules"));
            self.program.check_protocol(&self.sample_rules(), GameKind::CLASSIC).map_err(refuse)?;
            return Ok(());
        }

        hello.rules = self.rules.iter().map(|(pattern, _)| pattern.to_string()).collect();
        hello.takes_opening = true;
        for (pattern, rules) in &self.rules {
            let kind = self.kind_of(rules);
            let protocol = self.program.protocol_for(rules, kind);
            hello.takes_opening &= protocol.takes_position;
            // Whether a protocol carries a classic game can depend on the game's parameters.
            if matches!(pattern, RulesPattern::Exactly(_))
                || !kind.is_classic()
                || self.program.options.keys_in_use().any(|key| !protocol.keys.contains(&key))
            {
                let refuse = |why| Error::Usage(format!("--rules {pattern}: the program {why}"));
                self.program.check_protocol(rules, kind).map_err(refuse)?;
            }
        }
        Ok(())
    }

    fn kind_of(&self, rules: &Rules) -> GameKind {
        let on_server = self.server_kinds.as_ref().and_then(|kinds| kinds.get(&rules.name()));
        on_server.copied().unwrap_or_else(|| rules.kind())
    }
}
