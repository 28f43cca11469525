//! Asks a server what kind each of its games is, since it may have scripts that this build lacks.

use std::collections::BTreeMap;

use tonic::Status;

use crate::client::Client;
use crate::rules::{GameKind, Side};
use crate::wire::{decode, pb};

/// By the game's name.
pub async fn kinds(client: &Client) -> Result<BTreeMap<String, GameKind>, Status> {
    let listed = client.clone().list_rules(pb::ListRulesRequest {}).await?.into_inner().rules;
    Ok(listed.iter().map(|rules| (rules.name.clone(), kind_of(rules))).collect())
}

pub fn kind_of(rules: &pb::RulesInfo) -> GameKind {
    // An older server gives no counts, and has only games of two.
    let count = |given: u32| if given == 0 { 2 } else { given.min(Side::MAX as u32) as u8 };
    GameKind { min_sides: count(rules.min_sides), max_sides: count(rules.max_sides), ..decode::kind(rules.kind) }
}
