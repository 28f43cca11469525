//! Keeps one person's turn from the others who share the terminal.

use std::io::{self, IsTerminal, Write};

use super::console::Console;

/// Switches to the terminal's alternate screen, which has no scrollback, and clears it.
const OPEN: &str = "\x1b[?1049h\x1b[2J\x1b[H";
const CLOSE: &str = "\x1b[2J\x1b[?1049l";

/// Whatever is printed or typed while this lives is wiped when it is dropped.
pub struct PrivateScreen(Console);

impl PrivateScreen {
    /// `None` unless the console is a terminal.
    pub fn open(console: Console) -> Option<Self> {
        let is_terminal = match console {
            Console::Stdout => io::stdout().is_terminal(),
            Console::Stderr => io::stderr().is_terminal(),
        };
        if !is_terminal {
            return None;
        }
        send(console, OPEN);
        Some(Self(console))
    }
}

impl Drop for PrivateScreen {
    fn drop(&mut self) {
        send(self.0, CLOSE);
    }
}

/// Avoids [`Console::print`], which drops every escape sequence under `NO_COLOR`.
fn send(console: Console, sequence: &str) {
    let _ = match console {
        Console::Stdout => io::stdout().write_all(sequence.as_bytes()).and_then(|()| io::stdout().flush()),
        Console::Stderr => io::stderr().write_all(sequence.as_bytes()),
    };
}
