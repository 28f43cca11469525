//! An instant Gomocup engine for 15×15, which takes the point after its opponent's.

use std::io::{self, BufRead, Write};

pub const ROLE: &str = "--engine";

pub const SIZE: usize = 15;

/// Two such engines lay a chequerboard, in which the first stone of the fifth row makes X a diagonal.
pub const MOVES_A_GAME: usize = 4 * SIZE + 1;

pub fn play() {
    let mut output = io::stdout().lock();
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let (command, rest) = line.split_once(' ').unwrap_or((&line, ""));
        let answer = match command {
            "START" | "RESTART" => "OK\n".into(),
            "BEGIN" => "0,0\n".into(),
            "TURN" => {
                let (x, y) = rest.split_once(',').unwrap();
                let next = y.parse::<usize>().unwrap() * SIZE + x.parse::<usize>().unwrap() + 1;
                format!("{},{}\n", next % SIZE, next / SIZE)
            }
            "END" => return,
            _ => continue,
        };
        output.write_all(answer.as_bytes()).unwrap();
    }
}
