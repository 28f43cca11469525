//! The `referee` command.

/// Allocation is the largest single cost of a call, and this makes it cheaper than the system's does.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    referee::run_command_line()
}
