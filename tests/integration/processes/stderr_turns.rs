//! Which part of a bot's stderr was written in which turn.

use referee::proto::Seat;

use crate::support::*;

/// Plays X, and says which move it is about to make. Its third is illegal.
const TALKER: &str = "for move in a1 b1 z9; do read turn; echo \"é $move\" >&2; echo $move; done; read turn";

fn parts(seat: Option<Seat>) -> Vec<(u32, String)> {
    let Seat { stderr_tail, stderr_turns, .. } = seat.unwrap();
    let ends = stderr_turns.iter().skip(1).map(|turn| turn.start as usize).chain([stderr_tail.len()]);
    stderr_turns.iter().zip(ends).map(|(turn, end)| (turn.ply, stderr_tail[turn.start as usize..end].into())).collect()
}

#[tokio::test]
async fn each_part_has_its_turn_for_spawned_and_connected_bots_and_is_stored() {
    let workdir = Workdir::new();
    workdir.write("talker.sh", TALKER);
    workdir.write("server.toml", "[bots.spawned]\ncommand = 'sh talker.sh'\nprotocol = 'json'");
    let server = workdir.serve(&["--config", "server.toml"]);
    let _connected = ConnectProcess::start(&server.url, "connected", &["--protocol", "json"], TALKER);
    await_streams(&server, "connected", 1).await;

    let mut ids = Vec::new();
    for name in ["spawned", "connected"] {
        let game = create_game_between(&server, [name, ""], timed(unlimited())).await;
        let mut watcher = game.join(&game.o).await;
        for text in ["a3", "b3"] {
            let ply = watcher.turn().await.ply;
            game.submit(&game.o, text, Some(ply)).await.unwrap();
        }
        game.outcome().await;
        ids.push(game.id);
    }
    let server = workdir.crash(server, &[]);
    for id in ids {
        let expected = [(0, "é a1\n".into()), (2, "é b1\n".into()), (4, "é z9\n".into())];
        assert_eq!(parts(server.game(&id).await.player1), expected);
    }
}
