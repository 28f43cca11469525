//! The built-in games' boards in the terminal, and the passes that are sent for a person.

use crate::support::*;

/// The output of a game between two people, who type `input`.
fn typed_game(flags: &[&str], input: &str) -> String {
    let mut command = referee(&[&["play", "human", "human"], flags].concat());
    CommandOutput::of(&mut command, input).success().stdout
}

#[test]
fn a_forced_pass_is_sent_and_explained() {
    let server = Server::start(&[]);
    for place in [&[][..], &["--server", &server.url]] {
        let shown = typed_game(&[&["--rules", "kalah"], place].concat(), "d1\nb1\n");
        for expected in
            ["O passes, since it has no move, or its opponent has earned another", "2. O plays pass", "3. X plays b1"]
        {
            assert!(shown.contains(expected), "{expected}: {shown}");
        }
    }
}

#[test]
fn kalah_has_pits_and_stores_and_its_last_board_matches_its_result() {
    let shown = run(&["play", "random", "random", "--rules", "kalah", "--seed", "1"]).success().stdout;
    let line_with = |text| shown.lines().rfind(|line| line.contains(text)).unwrap();
    let store = |row: &str| row.split(['[', ']']).nth(1).unwrap().trim().parse::<u32>().unwrap();
    let rows = [line_with("  1  "), line_with("  2  ")];
    assert!(rows.iter().all(|row| row.matches("( 0)").count() == 6), "{shown}");
    let [south, north] = rows.map(store);
    assert_eq!(south + north, 48);
    assert!(line_with("Result").contains(&format!("{} seeds to {}", south.max(north), south.min(north))), "{shown}");
}

#[test]
fn ultimate_has_borders_and_shows_who_won_a_small_board() {
    let shown = typed_game(&["--rules", "ultimate"], "b1\nd1\nc1\ng1\na1\n");
    let bottom = [
        "     ------+-------+------",
        "  3  x x x | . . . | . . .",
        "  2  x x x | . . . | . . .",
        "  1  X X X | O . . | O . .",
        "     a b c   d e f   g h i",
    ];
    assert!(shown.contains(&bottom.join("\n")), "{shown}");
}

#[test]
fn with_colours_othello_has_discs_on_green_and_what_changed_is_underlined() {
    const BLACK_DISC_ON_GREEN: &str = "\x1b[38;5;16m\x1b[48;5;29m●";
    let mut command = referee(&["play", "human", "human", "--rules", "othello"]);
    command.env_remove("NO_COLOR").env("CLICOLOR_FORCE", "1");
    let shown = CommandOutput::of(&mut command, "d3\n").success().stdout;
    assert_eq!(shown.matches(BLACK_DISC_ON_GREEN).count(), 2 + 4, "{shown:?}");
    assert_eq!(shown.matches(&format!("\x1b[4m{BLACK_DISC_ON_GREEN}")).count(), 2, "{shown:?}");
}
