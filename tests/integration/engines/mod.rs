//! Engines that speak UCI, UGI and GTP, played by shell scripts. `tests/python` has the real ones.

mod adjudication;
mod evaluations;
mod gtp;
mod options;
mod positions;
mod uci;

use referee::proto::Game;

use crate::support::*;

/// Takes its log's path, the first mover's score, and the moves of the whole game.
const UCI_ENGINE: &str = r#"
log=$1 score=$2
shift 2
moves=$*
echo started >>"$log"
echo 'Mock 1.0, with no bestmove in sight'
while read -r line; do
    echo "$line" >>"$log"
    case $line in
    uci | ugi)
        echo 'id name Mock'
        echo 'option name Skill Level type spin default 20 min 0 max 20'
        echo 'option name UCI_Chess960 type check default false'
        echo "${line}ok" ;;
    isready) echo readyok ;;
    position*moves*) set -- ${line#*moves}; ply=$# ;;
    position*) ply=0 ;;
    go*)
        set -- $moves
        shift "$ply"
        echo 'info depth 1 score cp 1 pv a1a1'
        echo "info depth $((ply + 2)) multipv 1 score cp $((score * (1 - ply % 2 * 2))) pv $1"
        echo 'info depth 99 multipv 2 score cp -999 pv a1a1'
        echo 'info depth 99 currmove a1a1'
        echo 'info string thinking'
        [ "$1" = silence ] || echo "bestmove $1 ponder a1a1" ;;
    quit) exit ;;
    esac
done"#;

/// Takes its log's path, a pattern for the commands to refuse, and its own moves.
const GTP_ENGINE: &str = r#"
log=$1 refused=$2
shift 2
moves=$*
echo started >>"$log"
echo '=== Mock ==='
while read -r line; do
    echo "$line" >>"$log"
    case $line in
    $refused) printf '? unknown command\n\n' ;;
    clear_board) set -- $moves; printf '=\r\n\r\n' ;;
    genmove*) printf 'thinking\n= %s\n\n' "$1"; shift ;;
    *) printf '= \n\n' ;;
    esac
    [ "$line" != quit ] || exit
done"#;

const FOOLS_MATE: &str = "f2f3 e7e5 g2g4 d8h4";

/// A folder with the mock engines and their logs.
struct MockEngines(Workdir);

impl MockEngines {
    fn new() -> Self {
        let workdir = Workdir::with_file("uci.sh", UCI_ENGINE);
        workdir.write("gtp.sh", GTP_ENGINE);
        Self(workdir)
    }

    fn uci(&self, log: &str, score: i32, moves: &str) -> String {
        format!("sh {} {} {score} {moves}", self.0.arg("uci.sh"), self.0.arg(log))
    }

    fn gtp(&self, log: &str, refused: &str, moves: &str) -> String {
        format!("sh {} {} '{refused}' {moves}", self.0.arg("gtp.sh"), self.0.arg(log))
    }

    fn heard(&self, log: &str) -> Vec<String> {
        self.0.read(log).lines().map(Into::into).collect()
    }

    fn times_heard(&self, log: &str, line: &str) -> usize {
        self.heard(log).iter().filter(|heard| *heard == line).count()
    }
}

fn play_under(rules: &str, players: [&str; 2], flags: &[&str]) -> Game {
    play(&[&players[..], &["--rules", rules], flags].concat())
}

fn message_of(game: &Game) -> &str {
    &game.outcome.as_ref().unwrap().message
}
