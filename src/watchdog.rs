//! A shell that kills process groups if the referee dies. It waits for the end of a pipe that only the referee holds,
//! and shows in `ps` as `referee-guardian`.

use std::io::PipeReader;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

/// At the end of its input, kills the groups listed on the last line, and then its own group.
const SCRIPT: &str = r#"trap '' HUP INT QUIT TERM; ids=; while read -r line; do ids=$line; done; for id in $ids; do kill -9 "-$id"; done; kill -9 0"#;

/// The shell leads a new group, and so keeps its id from being reused until the shell has been waited for.
pub fn command(input: PipeReader) -> Command {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", SCRIPT, "referee-guardian"]).env_clear().process_group(0);
    shell.stdin(input).stdout(Stdio::null()).stderr(Stdio::null());
    shell
}
