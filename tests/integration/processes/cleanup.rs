//! Nothing outlives its game, or the referee.

use referee::proto::{CreateGameRequest, TimeControl};
use rustix::process::Signal;

use crate::support::*;

/// A bot that starts a child, and both ignore every signal that can be ignored.
struct Clinger(Site);

impl Clinger {
    fn new() -> Self {
        Self(Site::new())
    }

    fn command(&self, moves: &str) -> String {
        let dir = self.0.as_ref().display();
        sh(&format!("trap '' TERM HUP INT; cd '{dir}'; sleep 600 & echo $! > child; echo $$ > bot; {moves}; wait"))
    }

    fn process_ids(&self) -> [u32; 2] {
        ["bot", "child"].map(|name| process_id_in(&self.0.path(name)))
    }

    fn assert_gone(&self) {
        eventually("the bot and its child to end", || (!self.process_ids().into_iter().any(is_running)).then_some(()));
    }
}

#[test]
fn after_a_game() {
    for script in Script::all() {
        let bot = Clinger::new();
        let args = ["play", &bot.command(&script.blue()), &sh(&script.orange()), "--rules", script.rules];
        assert!(Run::of(&mut referee(&args), "").success().last_line().contains("(X) wins"));
        bot.assert_gone();
    }
}

#[test]
fn a_bot_gets_sigterm_and_time_to_obey_it_even_behind_a_wrapper() {
    let (script, site) = (Script::tictactoe(), Site::new());
    let bot = format!("trap 'sleep 0.1; echo saved > state; exit' TERM; {}; sleep 600 & wait", script.blue());
    Run::of(referee(&["play", &sh(&format!("{}; true", sh(&bot))), &sh(&script.orange())]).current_dir(&site), "")
        .success();
    assert!(site.path("state").exists());
}

#[test]
fn after_play_is_interrupted_or_killed() {
    for (sent, status) in [(Signal::INT, Some(1)), (Signal::TERM, Some(1)), (Signal::KILL, None)] {
        let bot = Clinger::new();
        let mut command = referee(&["play", &bot.command(":"), "random", "--timeout", "600"]);
        let mut play = Process::start(&mut command);
        assert!(bot.process_ids().into_iter().all(is_running));
        signal(play.id(), sent);
        assert_eq!(play.exit_status().code(), status);
        bot.assert_gone();
    }
}

#[tokio::test]
async fn after_the_server_is_stopped_or_killed() {
    // GNU timeout leaves the group that it was started in.
    let wrappers: &[&str] = if cfg!(target_os = "linux") { &["", "timeout 600 "] } else { &[""] };
    for (wrapper, sent) in wrappers.iter().flat_map(|wrapper| [(wrapper, Signal::TERM), (wrapper, Signal::KILL)]) {
        let bot = Clinger::new();
        let mut server =
            Server::start(&["--shutdown-grace", "0", "--bot", &format!("clinger={wrapper}{}", bot.command(":"))]);
        let time_control = Some(TimeControl { unlimited: true, ..Default::default() });
        server.start_game(["clinger", ""], CreateGameRequest { time_control, ..Default::default() }).await;
        assert!(bot.process_ids().into_iter().all(is_running));
        signal(server.process_id(), sent);
        server.exit_status();
        bot.assert_gone();
    }
}
