//! Starts a program for one game.

use std::collections::BTreeMap;
use std::io;
use std::pin::pin;
use std::process::Command;
use std::sync::Arc;

use uuid::Uuid;

use super::hints::ProgramFacts;
use super::monitor::{self, ProcessOrigin, ResourceLimits};
use super::process::{LaunchCommand, Process, SpawnError, TracedSeat, on_spawner_thread};
use super::sandbox::{Sandbox, SandboxLayout};
use super::session::ProgramSession;
use super::spec::Program;
use crate::arena::CoreSet;
use crate::bots::protocol::{GameInfo, Protocol};
use crate::game::Notes;
use crate::rules::{GameKind, Rules};

/// The environment variables that tell a program about its game.
pub mod variables {
    pub const RULES: &str = "REFEREE_RULES";
    pub const RULES_FILE: &str = "REFEREE_RULES_FILE";
    pub const MOVE_TIMEOUT_MS: &str = "REFEREE_MOVE_TIMEOUT_MS";
    pub const CLOCK_MS: &str = "REFEREE_CLOCK_MS";
    pub const INCREMENT_MS: &str = "REFEREE_INCREMENT_MS";
}

/// The game that a program is started for.
pub struct LaunchContext<'a> {
    pub game_info: &'a GameInfo,
    pub traced_seat: TracedSeat,
    pub notes: Notes,
    pub cores: Option<&'a CoreSet>,
}

/// Starts the program, unless `cancelled` comes first. It runs until its session pauses it.
pub async fn launch(
    program: &Program,
    context: LaunchContext<'_>,
    cancelled: impl Future<Output = ()>,
) -> Result<ProgramSession, SpawnError> {
    let dialogue = program.dialogue(context.game_info).map_err(SpawnError::Program)?;
    let pauses = program.sandbox.pauses();
    let variables = game_variables(program, context.game_info);

    let spawned = match &program.confinement {
        Some(sandbox) => {
            let shared = sandbox.clone();
            let layout = on_spawner_thread(move || shared.layout()).await??;
            spawn_sandboxed(program, sandbox, layout, variables, context.cores.cloned(), cancelled).await
        }
        None => spawn_unsandboxed(program, variables, context.cores.cloned(), cancelled).await,
    };
    let (mut process, origin) = spawned.map_err(|error| match error {
        SpawnError::Program(why) if program.exists() => SpawnError::Program(program.diagnosis().append_mistake(why)),
        SpawnError::Program(why) => SpawnError::Program(program.diagnosis().explain_missing(why)),
        other => other,
    })?;

    let mut limits = ResourceLimits::default();
    if program.confinement.is_some() {
        process.continue_launcher();
        limits = program.sandbox.resource_limits;
        if pauses {
            limits = limits.with_task_limit();
        }
    }
    let monitored = monitor::register(process.groups().clone(), origin, limits)?;
    context.notes.set_usage_source(monitored.clone());
    program.attach_logs(&mut process, context.traced_seat, context.notes);
    Ok(ProgramSession::new(process, monitored, dialogue, known_facts(program, context.game_info), pauses))
}

pub async fn spawn_unsandboxed(
    program: &Program,
    variables: BTreeMap<String, String>,
    cores: Option<CoreSet>,
    cancelled: impl Future<Output = ()>,
) -> Result<(Process, ProcessOrigin), SpawnError> {
    if program.sandbox.is_wanted() {
        return Err(io::Error::other("its sandbox has not been set up").into());
    }

    let line = program.command.clone();
    let dir = program.dir.clone();
    let tag = Uuid::new_v4();
    let launch = move || {
        let mut command = Command::new(&line.program);
        // The referee's own variables hold its keys and its database's password.
        for (name, _) in std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"REFEREE_")) {
            command.env_remove(name);
        }
        command.env_remove("PGPASSWORD");
        command.args(&line.arguments).envs(&variables).env(monitor::TAG_VARIABLE, tag.to_string());
        if let Some(dir) = &dir {
            command.current_dir(dir);
        }
        Ok(LaunchCommand { cores: cores.clone(), ..LaunchCommand::new(command) })
    };
    let process = Process::spawn(launch, cancelled).await?;
    let origin = ProcessOrigin::Program { id: process.id(), tag };
    Ok((process, origin))
}

/// Sets up the sandbox. The program itself starts with the next [`Process::continue_launcher`].
pub async fn spawn_sandboxed(
    program: &Program,
    sandbox: &Arc<Sandbox>,
    layout: SandboxLayout,
    variables: BTreeMap<String, String>,
    cores: Option<CoreSet>,
    cancelled: impl Future<Output = ()>,
) -> Result<(Process, ProcessOrigin), SpawnError> {
    let mut cancelled = pin!(cancelled);
    let setup = sandbox.setup(&layout);
    let layout = Arc::new(layout);
    let sandbox = sandbox.clone();
    let launch = move || sandbox.launch(&layout, &variables, cores.as_ref());
    let mut process = Process::spawn(launch, &mut cancelled).await?;
    let init = tokio::select! {
        init = setup.run(&mut process, || program.why_not_found()) => init?,
        () = cancelled => return Err(SpawnError::Cancelled),
    };
    Ok((process, ProcessOrigin::Sandbox { init }))
}

/// The program's own environment variables, and those that describe its game.
fn game_variables(program: &Program, game_info: &GameInfo) -> BTreeMap<String, String> {
    let mut all = program.env.clone();
    all.insert(variables::RULES.into(), game_info.rules.spec().to_string());
    if let Rules::Scripted(rules) = &game_info.rules
        && let Some(path) = &rules.path
    {
        all.insert(variables::RULES_FILE.into(), path.to_string_lossy().into());
    }

    let control = game_info.time_control;
    if let Some(move_timeout) = control.move_timeout {
        all.insert(variables::MOVE_TIMEOUT_MS.into(), move_timeout.as_millis().to_string());
    }
    if let Some(initial) = control.initial {
        all.insert(variables::CLOCK_MS.into(), initial.as_millis().to_string());
        all.insert(variables::INCREMENT_MS.into(), control.increment.as_millis().to_string());
    }
    all
}

fn known_facts(program: &Program, game_info: &GameInfo) -> ProgramFacts {
    ProgramFacts {
        mistake: program.mistake(),
        protocol: program.protocol_for(&game_info.rules, game_info.kind),
        line_end: program.options.line_end,
        is_named_as_engine: program
            .command
            .words()
            .any(|word| Protocol::usual_for(word, &game_info.rules, GameKind::CLASSIC) == Protocol::GOMOCUP),
        could_be_cs4341: Protocol::CS4341.carries(game_info.kind),
        could_be_engine: Protocol::GOMOCUP.check(&game_info.rules).is_ok(),
    }
}
