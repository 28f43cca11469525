//! Works out which files a command needs, and which of those are the program's own.
//!
//! Arguments arrive as typed. So that `python3 easy/bot.py easy/book.txt` still finds its book, the bot's directory
//! gets a link `easy` to itself. Where there can be no such link, as for a path with `..`, the path is made absolute. A
//! command that names no file runs in `/tmp`.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use super::interpreter::{self, InterpreterPath};
use super::paths::{SYSTEM_DIRS, SYSTEM_PATH, find_on, find_program, is_real_dir, is_under, locate};
use crate::bots::program::process::{CommandLine, interpreter_of};

/// The usual places of a bot's own virtual environment, which a start script of the bot's may use.
const OWN_VENVS: [&str; 3] = [".venv", "venv", "env"];

/// How a program is run, as far as that decides what it needs to see.
pub struct Invocation<'a> {
    pub command: &'a CommandLine,
    pub dir: Option<&'a Path>,
    pub readable: &'a [PathBuf],
    /// The interpreter that `python` is to mean. Its directory comes first on `PATH`.
    pub python: Option<&'a Path>,
    /// The program is given a `PATH` of its own.
    pub sets_path: bool,
    /// If `false`, nothing that the command names makes a file of the machine visible.
    pub has_trusted_command: bool,
    /// If `false`, no virtual environment in the program's directory makes a file of the machine visible.
    pub has_trusted_files: bool,
}

/// A program's own files. Links are resolved in directories only: a submission's `player.py` may
/// be a link to anywhere, and must gain nothing by it.
pub struct ProgramFiles {
    pub dir: Option<PathBuf>,
    /// The files in `dir` that its command names.
    pub named: Vec<PathBuf>,
    /// The paths that the program reads but does not own.
    pub(super) shared: Vec<PathBuf>,
    /// What its interpreter needs.
    pub(super) interpreter_paths: Vec<InterpreterPath>,
    pub(super) search_path: String,
    pub(super) words: Vec<CommandWord>,
    /// `dir`, relative to where the command was typed. Set only if an argument starts with that path.
    pub(super) relative_dir: Option<PathBuf>,
}

/// One word of a command.
#[derive(Clone)]
pub(super) struct CommandWord {
    typed: String,
    /// The path that the word means, if as typed it would mean another path in the sandbox.
    absolute: Option<PathBuf>,
    /// The word is the program or its script, and not an argument that the bot reads.
    is_program: bool,
}

impl CommandWord {
    pub fn as_typed(typed: &str) -> Self {
        Self { typed: typed.into(), absolute: None, is_program: false }
    }

    /// Whether the word is an argument that starts with this relative path, or an option whose value does.
    fn starts_with_path(&self, prefix: &Path) -> bool {
        let path = match self.typed.split_once('=') {
            Some((_, value)) if self.typed.starts_with('-') => Path::new(value),
            _ => Path::new(&self.typed),
        };
        !self.is_program && path.strip_prefix(".").unwrap_or(path).starts_with(prefix)
    }

    /// The word to use in the sandbox. `link`, if set, is a relative path that leads to the bot's directory there.
    pub fn spelling(&self, link: Option<&Path>) -> OsString {
        let works_as_typed = link.is_some_and(|link| self.starts_with_path(link));
        match &self.absolute {
            Some(path) if !works_as_typed => path.into(),
            _ => (&self.typed).into(),
        }
    }
}

/// The directory of the program, or of the script if the program is an interpreter that others share. Also returns the
/// index of the word that implies it.
fn implied_dir(program: &Invocation<'_>) -> Option<(usize, PathBuf)> {
    let command = &program.command;
    let mut candidates = Vec::new();
    for (index, word) in command.arguments.iter().enumerate() {
        let may_be_path = Path::new(word).is_file() || word.contains(['/', '.']);
        if may_be_path
            && let Some(path) = locate(Path::new(word))
            && (path.is_file() || path.is_dir())
            && !interpreter::is_interpreter(&path)
        {
            candidates.push((index + 1, path));
        }
    }

    if command.program.contains('/')
        && let Some(file) = locate(Path::new(&command.program))
        && !interpreter::is_interpreter(&file)
    {
        // A program in a shared directory is the last resort, and any other is the first choice.
        if is_under(&file, SYSTEM_DIRS) || is_under(&file, program.readable) {
            candidates.push((0, file));
        } else {
            candidates.insert(0, (0, file));
        }
    }

    candidates.into_iter().find_map(|(index, path)| {
        let dir = if is_real_dir(&path) { path } else { path.parent()?.into() };
        let is_on_system_path = std::env::split_paths(SYSTEM_PATH).any(|system_dir| system_dir == dir);
        if is_on_system_path { None } else { Some((index, dir)) }
    })
}

impl ProgramFiles {
    pub fn of(program: &Invocation<'_>) -> Self {
        let (script_index, dir) = match program.dir {
            Some(dir) => (None, dir.canonicalize().ok()),
            None => implied_dir(program).unzip(),
        };
        let mut files = Self {
            dir,
            named: Vec::new(),
            shared: program.readable.to_vec(),
            interpreter_paths: program.python.map(interpreter::paths_for_trusted).unwrap_or_default(),
            search_path: match program.python.and_then(Path::parent) {
                Some(bin) => format!("{}:{SYSTEM_PATH}", bin.display()),
                None => SYSTEM_PATH.into(),
            },
            words: Vec::new(),
            relative_dir: None,
        };

        // The command's relative paths start from here.
        let start = program.dir.unwrap_or(Path::new("."));
        let real_start = start.canonicalize().ok();
        let has_moved = real_start != files.dir;
        files.add_words(program.command, start, script_index, has_moved);
        if let Some(real_start) = &real_start {
            files.relative_dir = files.relative_dir_in_use(real_start);
        }

        for environment in program.readable {
            files.interpreter_paths.extend(interpreter::paths_for_trusted(&environment.join("bin/python3")));
        }
        if program.has_trusted_command {
            files.add_named_programs(program, start);
        }
        if program.has_trusted_files {
            files.add_own_pythons();
        }
        files
    }

    /// Fills `words` and `named`. `has_moved` says that the sandbox's working directory is not `start`.
    fn add_words(&mut self, command: &CommandLine, start: &Path, script_index: Option<usize>, has_moved: bool) {
        for (index, typed) in command.words().enumerate() {
            let is_program = index == 0 || Some(index) == script_index;
            let mut word = CommandWord { typed: typed.into(), absolute: None, is_program };

            let is_path =
                if index == 0 { typed.contains('/') } else { !typed.is_empty() && start.join(typed).exists() };
            if is_path
                && let Some(path) = locate(&start.join(typed))
                && is_under(&path, self.dir.as_slice())
            {
                let is_dir = is_real_dir(&path);
                let needs_absolute = if Path::new(typed).is_absolute() {
                    path != Path::new(typed)
                } else {
                    // A plain word such as `easy` is more likely a setting than the directory of that name.
                    has_moved && (is_program || typed.contains('/') || !is_dir)
                };
                if needs_absolute {
                    word.absolute = Some(path.clone());
                }
                if !is_dir {
                    self.named.push(path);
                }
            }
            self.words.push(word);
        }
    }

    /// `dir` relative to `real_start`, if an argument starts with that path.
    fn relative_dir_in_use(&self, real_start: &Path) -> Option<PathBuf> {
        let relative = self.dir.as_ref()?.strip_prefix(real_start).ok()?;
        let is_in_use =
            !relative.as_os_str().is_empty() && self.words.iter().any(|word| word.starts_with_path(relative));
        if is_in_use { Some(relative.into()) } else { None }
    }

    /// Makes visible the command's program, and any interpreter that a wrapper such as `env` is given.
    fn add_named_programs(&mut self, program: &Invocation<'_>, start: &Path) {
        for (index, word) in program.command.words().enumerate() {
            let found = match index {
                0 if !word.contains('/') => self.find_outside(word, program),
                _ if !word.contains('/') || starts_in_own_dir(word, program) => None,
                _ => locate(&start.join(word)),
            };
            let Some(file) = found else { continue };
            if index > 0 && !interpreter::is_interpreter(&file) {
                continue;
            }

            let is_own = is_under(&file, self.dir.as_slice());
            let paths =
                if is_own { interpreter::paths_for_bots_own(&file) } else { interpreter::paths_for_trusted(&file) };
            if paths.is_empty() && word.contains('/') && Path::new(word).is_relative() {
                continue;
            }

            let is_shown = is_own || is_under(&file, SYSTEM_DIRS) || is_under(&file, &self.shared);
            if !is_shown && !paths.iter().any(|entry| file.starts_with(&entry.target)) {
                self.shared.push(file.clone());
            }
            self.interpreter_paths.extend(paths);
            if !is_own && !is_under(Path::new(word), SYSTEM_DIRS) {
                self.words[index] = CommandWord { typed: word.into(), absolute: Some(file), is_program: true };
            }
        }
    }

    /// A program that is on the referee's `PATH`, and not on the sandbox's.
    fn find_outside(&self, name: &str, program: &Invocation<'_>) -> Option<PathBuf> {
        if program.sets_path || find_on(self.search_path.as_ref(), name).is_some() {
            return None;
        }
        locate(&find_program(name)?)
    }

    /// Makes visible the Pythons on which the virtual environments in the program's own directory are based.
    fn add_own_pythons(&mut self) {
        let Some(dir) = &self.dir else { return };
        let mut pythons: Vec<_> = OWN_VENVS.iter().map(|venv| dir.join(venv).join("bin/python3")).collect();
        pythons.extend(self.named.iter().cloned());
        pythons.extend(self.named.iter().filter_map(|script| interpreter_of(script)));
        for python in pythons.iter().filter(|python| python.starts_with(dir)) {
            self.interpreter_paths.extend(interpreter::paths_for_bare_python(python));
        }
    }
}

/// Whether `word` is a path into the bot's directory. Such a path may lead through any link there, so the operator has
/// not chosen where it ends.
fn starts_in_own_dir(word: &str, program: &Invocation<'_>) -> bool {
    let first_step = Path::new(word).components().next();
    program.dir.is_some() && matches!(first_step, Some(Component::CurDir | Component::Normal(_)))
}
