//! A public contest: keys, teams, ladders, and the limits on each caller.

mod any_game;
mod config;
mod draining;
mod fair_play;
mod finals;
mod keys;
mod ladders;
mod liveness;
mod moderation;
mod publishing;
mod quotas;
mod rate_limits;
mod reconfiguring;
mod reloading;
mod simulation;
mod teams;

use referee::Client;
use referee::proto::play_response::Update;
use referee::proto::{Hello, Ladder, Turn};

use crate::support::*;

/// Ladder settings that allow time for just one pairing, with a long time limit.
const ONE_PAIRING: &str = "timeout = '10m'\npause = '1h'";

/// A working directory with a contest's config file. `lines` go in the ladder's table.
fn workdir_with(lines: &str) -> Workdir {
    let workdir = Workdir::in_memory();
    workdir.write(CONFIG, contest_config(lines));
    workdir
}

async fn new_team(server: &Server, organizer: &Client, name: &str) -> Client {
    client_with_key(server, &add_team(organizer, name).await).await
}

fn stateful(name: &str, instance_id: &str) -> Hello {
    Hello { keeps_state: true, instance_id: instance_id.into(), ..on_the_ladder(name) }
}

async fn join(team: &Client, name: &str) -> PlayStream {
    PlayStream::try_open(team, on_the_ladder(name)).await.unwrap()
}

/// Answers each `game_starting` with `ready` until a turn arrives, and returns that turn.
async fn next_turn(stream: &mut PlayStream) -> Turn {
    loop {
        match stream.next().await.unwrap() {
            Update::GameStarting(starting) => stream.send(ready(starting.seat.unwrap())),
            Update::Turn(turn) => return turn,
            _ => {}
        }
    }
}

async fn resign_next(stream: &mut PlayStream) -> Turn {
    let turn = next_turn(stream).await;
    stream.send(resignation(seat_id(&turn.game_id, turn.side())));
    turn
}

/// Each bot's wins, draws and losses, in the order of the standings.
fn records(ladder: &Ladder) -> Vec<(&str, [u32; 3])> {
    ladder.standings.iter().map(|bot| (&*bot.bot, [bot.wins, bot.draws, bot.losses])).collect()
}
