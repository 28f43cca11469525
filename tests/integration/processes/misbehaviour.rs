//! Each way for a bot to lose its game, and what the referee says about it.

use referee::proto::EndReason::{self, IllegalMove, PlayerFailed, Timeout};
use referee::proto::Game;

use crate::support::*;

#[track_caller]
fn assert_loses(bot: &str, reason: EndReason, detail: &str, words: &[&str]) -> Vec<Game> {
    let timeout = if reason == Timeout { "0.3" } else { "30" };
    let games = Script::all().map(|script| script.play_as_blue(&bot.replace("FIRST", &script.moves[0]), timeout));
    for outcome in games.iter().flat_map(|game| &game.outcome) {
        assert_eq!(
            (outcome.reason(), outcome.detail.as_str(), outcome.winning_player),
            (reason, detail, 2),
            "{outcome:?}"
        );
        // The bot's name is its script, so look only at what follows the name.
        let cause = outcome.message.rsplit("(X) ").next().unwrap();
        assert!(words.iter().all(|word| cause.contains(word)), "{cause}");
    }
    games.into()
}

#[test]
fn never_answering() {
    let games = assert_loses("echo FIRST; sleep 600", Timeout, "move_timeout", &["ran out of time", "300 ms"]);
    assert!(games.iter().all(|game| !game.outcome.as_ref().unwrap().message.contains("flush")));
}

#[test]
fn not_flushing() {
    assert_loses("read colour; { echo FIRST; sleep 600; } | tail -n 1", Timeout, "move_timeout", &["flush"]);
}

#[test]
fn leaving_out_the_newline() {
    assert_loses("printf 'FIRST'; sleep 600", Timeout, "move_timeout", &["newline"]);
}

#[test]
fn writing_blank_lines_or_stderr_without_end() {
    assert_loses("yes >&2", Timeout, "move_timeout", &[]);
    assert_loses("yes ''", PlayerFailed, "line_too_long", &["blank lines"]);
}

#[test]
fn writing_without_end_and_without_a_newline() {
    assert_loses(r"yes | tr -d '\n'", PlayerFailed, "line_too_long", &["65536 bytes"]);
}

#[test]
fn writing_bytes_that_are_not_utf8() {
    assert_loses(r"printf 'a\377\376\n'", IllegalMove, "malformed", &[r#""a\xff\xfe""#]);
}

#[test]
fn printing_debug_text_to_stdout() {
    assert_loses("echo thinking hard; echo FIRST", IllegalMove, "malformed", &["\"thinking hard\"", "stderr"]);
}

#[test]
fn playing_a_point_twice() {
    assert_loses("echo FIRST; echo FIRST", IllegalMove, "illegal", &["taken"]);
}

#[test]
fn crashing() {
    for game in
        assert_loses("yes noise | head -c 200000 >&2; echo boom >&2; exit 7", PlayerFailed, "crashed", &["status 7"])
    {
        let tail = game.player1.unwrap().stderr_tail;
        assert!(tail.ends_with("boom\n") && tail.len() == 4096);
    }
    assert_loses("kill -SEGV $$", PlayerFailed, "crashed", &["signal 11", "SIGSEGV"]);
    assert_loses("sleep 600 & echo FIRST; exit 3", PlayerFailed, "crashed", &["status 3"]);
    assert_loses("echo FIRST", PlayerFailed, "exited", &["status 0"]);
}

#[test]
fn closing_its_output() {
    assert_loses("exec >&-; sleep 600", PlayerFailed, "closed_output", &["closed its output"]);
}

#[test]
fn killing_its_own_process_group() {
    assert_loses("kill -9 0", PlayerFailed, "crashed", &["SIGKILL"]);
}

#[test]
fn an_illegal_move_is_not_forwarded() {
    for script in Script::all() {
        let site = Site::new();
        let args = ["play", &sh("echo z9"), &sh("cat > heard"), "--rules", script.rules];
        Run::of(referee(&args).current_dir(&site), "").success();
        let heard = std::fs::read_to_string(site.path("heard")).unwrap();
        assert!(heard.starts_with("orange\n") && !heard.contains("z9"), "{heard}");
    }
}
