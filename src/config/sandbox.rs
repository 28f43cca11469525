//! The sandbox's settings, and the check at start-up that puts programs in it.

use std::path::PathBuf;
use std::sync::Arc;

use super::toml_file::Item;
use super::{Error, Result};
use crate::bots::{Bubblewrap, Caps, Program, SandboxSettings};
use crate::text::quoted;

/// For one bot, or for all.
pub const KEYS: &[&str] = &["sandbox", "pause", "memory", "total_memory", "processes", "readable"];

/// With less, the sandbox itself might not start.
const MIN_MEMORY_BYTES: u64 = 16 << 20;

/// Each is looked at for every sample.
pub const MAX_PROCESSES: usize = 32_768;

/// Reads the [`KEYS`] that `get` finds.
pub fn settings<'a>(get: impl Fn(&str) -> Option<&'a Item<'a>>) -> SandboxSettings {
    let readable = |item: &Item<'_>| item.strings()?.iter().map(|path| item.check(readable_path(path))).collect();
    let size = |item: &Item<'_>| item.check(memory(&item.scalar()?));
    SandboxSettings {
        is_on: get("sandbox").and_then(Item::flag),
        pause: get("pause").and_then(Item::flag),
        memory_bytes: get("memory").and_then(size),
        caps: Caps {
            total_memory_bytes: get("total_memory").and_then(size),
            processes: get("processes").and_then(|item| item.number(1..=MAX_PROCESSES)),
        },
        readable: get("readable").and_then(readable).unwrap_or_default(),
    }
}

pub fn readable_path(text: &str) -> std::result::Result<PathBuf, String> {
    let path = Some(PathBuf::from(text)).filter(|path| path.is_absolute() && path.exists());
    path.ok_or_else(|| format!("{} is not the absolute path of a file or directory", quoted(text)))
}

/// `512MiB` or `2G`. Every unit is a power of 1024.
pub fn memory(text: &str) -> std::result::Result<u64, String> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let unit = match unit.trim().to_ascii_lowercase().as_str() {
        "m" | "mb" | "mib" => Some(1 << 20),
        "g" | "gb" | "gib" => Some(1 << 30),
        _ => None,
    };
    let bytes = number.parse::<u32>().ok().zip(unit).map(|(number, unit)| u64::from(number) * unit);
    bytes
        .filter(|&bytes| bytes >= MIN_MEMORY_BYTES)
        .ok_or_else(|| format!("{} is not a size of at least 16MiB, such as 512MiB or 2GiB", quoted(text)))
}

/// Puts in a sandbox each named program that asks for one, by its own settings or those for `all`,
/// or else fails. None will see the others' files, or the `private` files, which need not exist yet.
pub fn confine<'a>(
    programs: impl IntoIterator<Item = (&'a str, &'a mut Program)>,
    all: &SandboxSettings,
    private: &[PathBuf],
) -> Result {
    let mut programs: Vec<_> = programs.into_iter().collect();
    let needs_sandbox = |limit: &str, whose: &str| {
        Error(format!("the {limit} limit for {whose} needs the sandbox; turn that on, or remove the limit"))
    };
    for (name, program) in &mut programs {
        let own_limit = a_limit_in(&program.sandbox);
        program.sandbox.inherit(all);
        if let Some(limit) = own_limit.filter(|_| !program.sandbox.is_wanted()) {
            return Err(needs_sandbox(limit, &quoted(name)));
        }
    }
    let wanted = programs.iter().map(|(_, program)| &program.sandbox).chain([all]).filter(|asked| asked.is_wanted());
    let Some(most_memory) = wanted.map(SandboxSettings::memory_limit).max() else {
        return a_limit_in(all).map_or(Ok(()), |limit| Err(needs_sandbox(limit, "all bots")));
    };
    let bubblewrap = Bubblewrap::find(most_memory)
        .map_err(|why| Error(format!("the sandbox was asked for, and cannot be had: {why}")))?;

    let belongings: Vec<_> = programs.iter().map(|(_, program)| program.belongings()).collect();
    let mut problems = Vec::new();
    for ((name, program), own) in programs.iter_mut().zip(&belongings) {
        if program.sandbox.is_wanted() && program.fault().is_none() {
            match bubblewrap.confine(&program.sandbox, own, &belongings, private) {
                Ok(sandbox) => program.confinement = Some(Arc::new(sandbox)),
                Err(why) if let Some(submission) = &mut program.submission => {
                    submission.fault = Some(format!("its folder cannot be put in a sandbox: {why}"));
                }
                Err(why) => problems.push(format!("{} cannot be put in a sandbox: {why}", quoted(name))),
            }
        }
    }
    if problems.is_empty() { Ok(()) } else { Err(Error(problems.join("\n"))) }
}

/// The key of one that is set.
fn a_limit_in(settings: &SandboxSettings) -> Option<&'static str> {
    let SandboxSettings { memory_bytes, caps, .. } = settings;
    let memory = memory_bytes.and(Some("memory")).or(caps.total_memory_bytes.and(Some("total_memory")));
    memory.or(caps.processes.and(Some("processes")))
}
