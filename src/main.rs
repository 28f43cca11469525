//! The `referee` command.

fn main() -> std::process::ExitCode {
    referee::run_command_line()
}
