//! Plays a game on a server. People and local commands take remote seats in it.

use std::time::Duration;

use uuid::Uuid;

use super::remote_seat::{JOIN_TIMEOUT, RemoteSeat};
use super::{Console, Error, GameBackend, Result, Signals, follow, unless_interrupted};
use crate::arena::{GameRequest, Player, check_fit};
use crate::bots::{GameInfo, Program};
use crate::client::{Client, GameFollower, with_retries};
use crate::rules::{BySide, Rules, Side};
use crate::text::{self, quoted};
use crate::wire::pb::game_event::Kind;
use crate::wire::pb::watch_game_response::Update;
use crate::wire::{decode, encode, pb};

/// How long an interrupted command waits for the server to abort its game.
const ABORT_TIMEOUT: Duration = Duration::from_secs(2);

/// Short enough for any sensible limit on names.
const MAX_NAME_BYTES: usize = 80;

/// Who plays one side of the game.
enum SeatPlayer {
    ServerBot(String),
    Person,
    Command(Box<Program>),
}

struct RemoteBackend {
    follower: GameFollower,
    people: BySide<Option<RemoteSeat>>,
    /// Each person's own stream, since only a seat's stream has its legal moves.
    seat_followers: BySide<Option<GameFollower>>,
    /// The game so far. It is built from the events, since the server may be gone, or have dropped the
    /// game, once it ends.
    record: pb::Game,
}

/// A player with one of the `programs` runs locally. Any other that names a bot is the server's bot of that name.
pub async fn play_on_server(
    client: Client,
    request: GameRequest,
    programs: [Option<Program>; 2],
    console: Console,
    format_event: impl FnMut(&pb::GameEvent) -> String,
) -> Result<pb::Game> {
    let [first, second] = programs;
    let players = [seat_player(&request, 0, first)?, seat_player(&request, 1, second)?];
    let create_request = to_create_request(&request, &players);
    let created = with_retries(|| async { client.clone().create_game(create_request.clone()).await }).await?;
    // Until there is a game to abort, a signal just ends the process.
    let mut signals = Signals::catch()?;

    let game = created.game.unwrap_or_default();
    // Use the canonical spec, which only the server knows if the rules are its own.
    let rules =
        if request.rules.spec() == game.rules { request.rules.clone() } else { Rules::parse_lenient(&game.rules) };
    let player1_side = decode::side(game.player1.unwrap_or_default().side);
    let players = by_side(player1_side, players);
    let seat = |token| RemoteSeat { client: client.clone(), game_id: game.id.clone(), token };
    let seats = by_side(player1_side, [created.player1_token, created.player2_token].map(seat));
    let people = BySide::from_fn(2, |side| matches!(players[side], SeatPlayer::Person).then(|| seats[side].clone()));
    let mut backend = RemoteBackend {
        follower: GameFollower::new(&client, &game.id, ""),
        people,
        seat_followers: BySide::from_fn(2, |_| None),
        record: pb::Game::default(),
    };

    let play_seat = async |side: Side| match &players[side] {
        SeatPlayer::ServerBot(_) => Ok(()),
        SeatPlayer::Person => {
            // Watching with the seat's token joins the game.
            seats[side].follower().next().await?;
            Ok(())
        }
        SeatPlayer::Command(program) => {
            let index = if side == player1_side { 0 } else { 1 };
            let time_control = request.players[index].time_control.unwrap_or(request.time_control);
            let game_info = GameInfo {
                rules: rules.clone(),
                kind: decode::kind(game.kind),
                side_count: 2,
                side,
                time_control,
                has_position: !request.opening.is_empty(),
            };
            seats[side].run_command(program, game_info).await
        }
    };
    let play = async {
        tokio::try_join!(follow(&mut backend, &rules, console, format_event), play_seat(Side::X), play_seat(Side::O))
            .map(drop)
    };

    // A team gets no token, and so cannot abort its game.
    if created.organizer_token.is_empty() {
        tokio::select! {
            followed = play => followed?,
            () = signals.next() => {
                let message = format!("interrupted; the game goes on, and `referee watch {}` follows it", game.id);
                return Err(Error::Failed(message));
            }
        }
    } else if let Err(error) = unless_interrupted(&mut signals, play).await {
        let abort = pb::AbortGameRequest {
            game_id: game.id.clone(),
            organizer_token: created.organizer_token,
            message: String::new(),
        };
        let _ = tokio::time::timeout(ABORT_TIMEOUT, client.clone().abort_game(abort)).await;
        return Err(error);
    }
    Ok(backend.record)
}

/// After the last event, `game` is what GetGame would return.
fn apply_event(game: &mut pb::Game, event: pb::GameEvent) {
    match event.kind {
        Some(Kind::GameCreated(created)) => *game = *created.game.unwrap_or_default(),
        Some(Kind::MovePlayed(played)) => {
            game.moves.extend(played.r#move);
            game.board = played.board;
        }
        Some(Kind::GameFinished(finished)) => {
            game.set_state(pb::GameState::Finished);
            game.player1 = finished.player1;
            game.player2 = finished.player2;
            game.outcome = finished.outcome;
            game.seed = Some(finished.seed);
        }
        _ => {}
    }
    game.last_sequence = event.sequence;
}

fn seat_player(request: &GameRequest, index: usize, program: Option<Program>) -> Result<SeatPlayer> {
    let Some(word) = &request.players[index].bot else { return Ok(SeatPlayer::Person) };
    let Some(program) = program else { return Ok(SeatPlayer::ServerBot(word.clone())) };
    check_fit(&program, request).map_err(|why| Error::Usage(format!("{} {why}", quoted(word))))?;
    Ok(SeatPlayer::Command(program.into()))
}

fn to_create_request(request: &GameRequest, players: &[SeatPlayer; 2]) -> pb::CreateGameRequest {
    let player = |index: usize| {
        let Player { name, bot, time_control, .. } = &request.players[index];
        let mut player =
            pb::Player { name: name.clone(), bot: String::new(), time_control: time_control.map(encode::time_control) };
        match (&players[index], bot) {
            (SeatPlayer::ServerBot(bot), _) => player.bot.clone_from(bot),
            (_, Some(command)) if name.is_empty() => player.name = text::cut(command, MAX_NAME_BYTES).into(),
            _ => {}
        }
        Some(player)
    };
    let has_command = players.iter().any(|player| matches!(player, SeatPlayer::Command(_)));
    pb::CreateGameRequest {
        request_id: Uuid::new_v4().to_string(),
        rules: request.rules.spec().into(),
        player1: player(0),
        player2: player(1),
        random_assignment: request.random_assignment,
        time_control: Some(encode::time_control(request.time_control)),
        join_timeout: has_command.then(|| JOIN_TIMEOUT.into()),
        opening: request.opening.clone(),
        seed: request.seed,
        ..Default::default()
    }
}

impl GameBackend for RemoteBackend {
    async fn next_event(&mut self) -> Result<Option<pb::GameEvent>> {
        while let Some(update) = self.follower.next().await? {
            if let Update::Event(event) = update {
                apply_event(&mut self.record, event.clone());
                return Ok(Some(event));
            }
        }
        Ok(None)
    }

    fn is_person(&self, side: Side) -> bool {
        self.people[side].is_some()
    }

    async fn legal_moves(&mut self, side: Side, ply: u32) -> Result<Vec<String>> {
        let Some(seat) = &self.people[side] else { return Ok(Vec::new()) };
        let follower = self.seat_followers[side].get_or_insert_with(|| seat.follower());
        while let Some(update) = follower.next().await? {
            if let Update::Turn(turn) = update
                && turn.ply >= ply
            {
                return Ok(turn.legal_moves);
            }
        }
        Ok(Vec::new())
    }

    async fn act(&mut self, side: Side, ply: u32, text: Option<String>) -> Result {
        match &self.people[side] {
            Some(seat) => Ok(seat.act(ply, text).await?),
            None => Ok(()),
        }
    }
}

fn by_side<T>(player1_side: Side, [first, second]: [T; 2]) -> BySide<T> {
    if player1_side == Side::X { [first, second].into() } else { [second, first].into() }
}
