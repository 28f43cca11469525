//! The protocol of rules programs, spoken by a shell script. `tests/python/test_rules_programs.py` has the rest.

use super::*;

/// Has `rules.sh`, a game that starts with X's move 1, 2 or 3. `on_step` is the shell's code for each step.
pub fn program_with_step(on_step: &str) -> Workdir {
    let script = format!(
        r#"reply() {{ echo "{{\"id\":$id,$1}}"; }}
        while read -r line; do
          id=${{line#*\"id\":}}; id=${{id%%[,\}}]*}}
          case $line in
            *describe*) reply '"api":1,"name":"Quick","max_plies":9,"gives_points":false,"simultaneous":false' ;;
            *start*) reply '"moves":{{"X":["1","2","3"]}},"view":{{"text":"before"}}' ;;
            *step*) {on_step} ;;
            *) reply '"value":null' ;;
          esac
        done"#
    );
    Workdir::with_file("rules.sh", script)
}

const WINS: &str = r#"reply '"result":{"winner":"X"},"view":{"text":"after"}'"#;

fn run_with_rules(workdir: &Workdir, args: &[&str]) -> CommandOutput {
    workdir.run(&[args, &["--rules-command", "sh rules.sh"]].concat())
}

#[test]
fn a_program_in_any_language_can_be_checked_and_played() {
    let workdir = program_with_step(WINS);
    assert_eq!(run_with_rules(&workdir, &["rules", "check"]).success().last_line(), "quick (program) is OK.");
    let played = run_with_rules(&workdir, &["play", &sh("read colour; echo 1; read end"), "random"]).success();
    assert!(played.last_line().contains("(X) wins"), "{}", played.stdout);
    run_with_rules(&workdir, &["match", "random", "random", "--games", "40"]).success();
}

#[test]
fn what_cannot_work_is_refused_before_the_game() {
    let workdir = program_with_step(WINS);
    for (args, words) in [
        (&["play", "minimax", "random"][..], "has a program with no `copy`"),
        (&["play", "random", "random", "--rules", "othello"], "is named quick, but the rules are given as"),
        (&["play", "random", "random", "--rules", "size=3"], "it takes none"),
    ] {
        let refused = run_with_rules(&workdir, args);
        assert!(refused.stdout.is_empty() && refused.stderr.contains(words), "{}", refused.stderr);
    }
    for (command, words) in [
        ("./missing", "\"./missing\" cannot be started"),
        ("sh -c 'echo no licence >&2; exit 7'", "(exit status: 7); its stderr ends: no licence"),
        ("sh -c 'echo hello; cat'", "which is not one JSON object"),
        ("cat", "its description needs a `name`"),
    ] {
        workdir.run(&["play", "random", "random", "--rules-command", command]).assert_fails(1, words);
    }
}

#[test]
fn each_mistake_in_a_reply_is_named() {
    for (on_step, words) in [
        (r#"echo '{"view":{}}'"#, "lacks the call's `id`"),
        (r#"reply '"error":"too hard"'"#, "quick (program): too hard"),
        (r#"reply '"view":{"text":""}'"#, "O is to move, but `moves` lists nothing for it"),
        (r#"reply '"view":{"text":""},"winner":"X"'"#, "one of its keys is \"winner\""),
        (r#"reply '"view":{"text":""},"turn":"X"'"#, "`turn` names X, but O is next in order"),
        (r#"reply '"view":{"text":""},"moves":{"O":[1]}'"#, "a move must be a string, not the number 1"),
        (r#"reply '"view":{"text":""},"result":{"winner":"A"}'"#, "`winner` must be"),
        (r#"reply '"result":{"winner":"X"}'"#, "must be an object, not null"),
        (r#"reply '"result":{"winner":"X"},"view":{"text":"'$$'"}'"#, "differs between two runs"),
    ] {
        run_with_rules(&program_with_step(on_step), &["rules", "check"]).assert_fails(1, words);
    }
}
