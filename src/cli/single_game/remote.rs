//! Plays a game on a server. People and local commands take remote seats in it.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::try_join_all;
use uuid::Uuid;

use super::people::{People, PeopleSeats, PersonTurn};
use super::remote_seat::{JOIN_TIMEOUT, RemoteSeat};
use super::{Console, Error, Result, ShownEvents, Signals, follow, unless_interrupted};
use crate::arena::{Bot, GameRequest, Player};
use crate::bots::{GameInfo, Program};
use crate::cli::server_rules;
use crate::cli::ui::keyboard::MoveChecker;
use crate::client::{Client, GameFollower, with_retries};
use crate::rules::{GameKind, Rules, Side};
use crate::text::{self, quoted};
use crate::wire::pb::game_event::Kind;
use crate::wire::pb::watch_game_response::Update;
use crate::wire::{decode, encode, pb};

/// How long a command that is ending waits for the server to answer its last call.
const LAST_CALL_TIMEOUT: Duration = Duration::from_secs(2);

/// Short enough for any sensible limit on names.
const MAX_NAME_BYTES: usize = 80;

/// How many of a person's moves the server may reject. Only it can check free text.
const FREE_TEXT_TAKEBACKS: u32 = 20;

/// Who plays one side of the game.
enum SeatPlayer {
    ServerBot(String),
    Person,
    Command(Box<Program>),
}

struct RemoteEvents {
    follower: GameFollower,
    /// The game so far. It is built from the events, since the server may be gone, or have dropped the
    /// game, once it ends.
    record: pb::Game,
}

/// Each person's seat, with its own stream, since only that has the seat's view and legal moves.
struct RemoteSeats(BTreeMap<Side, (RemoteSeat, GameFollower)>);

/// A player with one of the `programs` runs locally. Any other that names a bot is the server's bot of that name.
pub async fn play_on_server(
    client: Client,
    request: GameRequest,
    programs: Vec<Option<Program>>,
    console: Console,
    format_event: impl FnMut(&pb::GameEvent) -> String,
) -> Result<pb::Game> {
    let kind = checked_kind(&client, &request).await?;
    let players = request.players.iter().zip(programs).map(|(player, program)| seat_player(player, program));
    let players: Vec<_> = players.collect();
    check_commands(&request, kind, &players)?;
    let create_request = to_create_request(&request, kind, &players);
    let created = with_retries(|| async { client.clone().create_game(create_request.clone()).await }).await?;
    // Until there is a game to abort, a signal just ends the process.
    let mut signals = Signals::catch()?;

    let game = created.game.unwrap_or_default();
    // Use the canonical spec, which only the server knows if the rules are its own.
    let rules =
        if request.rules.spec() == game.rules { request.rules.clone() } else { Rules::parse_lenient(&game.rules) };
    let tokens = [created.player1_token, created.player2_token].into_iter().chain(created.more_tokens);
    let seat = |(seat, token): (&pb::Seat, _)| RemoteSeat {
        client: client.clone(),
        game_id: game.id.clone(),
        side: decode::side(seat.side),
        token,
        has_takebacks: game.illegal_moves_allowed > 0,
    };
    let seats: Vec<_> = decode::seats(&game).zip(tokens).map(seat).collect();

    let of_people = seats.iter().zip(&players).filter(|(_, player)| matches!(player, SeatPlayer::Person));
    let mut people_seats =
        RemoteSeats(of_people.map(|(seat, _)| (seat.side, (seat.clone(), seat.follower()))).collect());
    let people = People { sides: people_seats.0.keys().copied().collect(), side_count: seats.len(), kind };
    let follower = match seats.iter().find(|seat| people.shown_seat() == Some(seat.side)) {
        Some(seat) => seat.follower(),
        None => GameFollower::new(&client, &game.id, ""),
    };
    let mut events = RemoteEvents { follower, record: pb::Game::default() };

    let play_seat = async |((seat, player), asked): ((&RemoteSeat, &SeatPlayer), &Player)| match player {
        SeatPlayer::ServerBot(_) => Ok(()),
        SeatPlayer::Person => {
            // Watching with the seat's token joins the game.
            seat.follower().next().await?;
            Ok(())
        }
        SeatPlayer::Command(program) => {
            let game_info = GameInfo {
                rules: rules.clone(),
                kind,
                side: seat.side,
                side_count: seats.len(),
                time_control: asked.time_control.unwrap_or(request.time_control),
                has_position: !request.opening.is_empty(),
                start_position: decode::given(&game.start_position).map(Into::into),
            };
            seat.run_command(program, game_info).await
        }
    };
    let play = async {
        let following = follow(&mut events, &mut people_seats, people, &rules, console, format_event);
        let playing = try_join_all(seats.iter().zip(&players).zip(&request.players).map(&play_seat));
        tokio::try_join!(following, playing).map(drop)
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
        let _ = tokio::time::timeout(LAST_CALL_TIMEOUT, client.clone().abort_game(abort)).await;
        return Err(error);
    }

    Ok(whole_game(&client, &game.id).await.unwrap_or(events.record))
}

/// The kind of the game as the server has it, once it is known to take this many players.
async fn checked_kind(client: &Client, request: &GameRequest) -> Result<GameKind> {
    let name = request.rules.name();
    let kind = match request.rules {
        Rules::Compiled(_) => Some(GameKind::CLASSIC),
        _ => server_rules::kinds(client).await?.remove(&name),
    };
    // The server explains rules that it lacks.
    let Some(kind) = kind else { return Ok(GameKind::CLASSIC) };
    let count = request.players.len();
    if !kind.takes(count) {
        return Err(Error::Usage(format!("{name} is for {}, not {count}", kind.describe_players())));
    }
    Ok(kind)
}

/// A game that has ended, with the secrets and evaluations that its events lacked. `None` if the server no longer gives it.
async fn whole_game(client: &Client, game_id: &str) -> Option<pb::Game> {
    let request = pb::GetGameRequest { game_id: game_id.into(), ..Default::default() };
    tokio::time::timeout(LAST_CALL_TIMEOUT, client.clone().get_game(request)).await.ok()?.ok()?.into_inner().game
}

/// After the last event, `game` is what GetGame would return, but for what was secret at the time.
fn apply_event(game: &mut pb::Game, event: pb::GameEvent) {
    match event.kind {
        Some(Kind::GameCreated(created)) => *game = *created.game.unwrap_or_default(),
        Some(Kind::MovePlayed(played)) => {
            game.moves.extend(played.r#move);
            game.board = played.board;
        }
        Some(Kind::SideLeft(left)) => game.departures.push(left),
        Some(Kind::GameFinished(finished)) => {
            game.set_state(pb::GameState::Finished);
            game.player1 = finished.player1;
            game.player2 = finished.player2;
            game.more_players = finished.more_players;
            game.outcome = finished.outcome;
            game.seed = Some(finished.seed);
            game.end_time = event.time;
        }
        _ => {}
    }
    game.last_sequence = event.sequence;
}

fn seat_player(player: &Player, program: Option<Program>) -> SeatPlayer {
    match (&player.bot, program) {
        (None, _) => SeatPlayer::Person,
        (Some(word), None) => SeatPlayer::ServerBot(word.clone()),
        (Some(_), Some(program)) => SeatPlayer::Command(program.into()),
    }
}

/// The server takes a command for a remote player, so it cannot tell whether the command's protocol carries the game.
fn check_commands(request: &GameRequest, kind: GameKind, players: &[SeatPlayer]) -> Result {
    for (player, asked) in players.iter().zip(&request.players) {
        let SeatPlayer::Command(program) = player else { continue };
        let refuse = |why: &str| Error::Usage(format!("{} {why}", quoted(asked.bot.as_deref().unwrap_or_default())));
        program.check_protocol(&request.rules, kind).map_err(|why| refuse(&why))?;
        if !request.opening.is_empty() && !program.protocol_for(&request.rules, kind).takes_position {
            return Err(refuse(program.why_no_opening()));
        }
    }
    Ok(())
}

fn to_create_request(request: &GameRequest, kind: GameKind, players: &[SeatPlayer]) -> pb::CreateGameRequest {
    let to_message = |(asked, seated): (&Player, &SeatPlayer)| {
        let Player { name, bot, time_control, .. } = asked;
        let mut player =
            pb::Player { name: name.clone(), bot: String::new(), time_control: time_control.map(encode::time_control) };
        match (seated, bot) {
            (SeatPlayer::ServerBot(bot), _) => player.bot.clone_from(bot),
            (_, Some(command)) if name.is_empty() => player.name = text::cut(command, MAX_NAME_BYTES).into(),
            _ => {}
        }
        player
    };
    let mut messages = request.players.iter().zip(players).map(to_message);
    let has_command = players.iter().any(|player| matches!(player, SeatPlayer::Command(_)));
    let has_person = players.iter().any(|player| matches!(player, SeatPlayer::Person));
    pb::CreateGameRequest {
        request_id: Uuid::new_v4().to_string(),
        rules: request.rules.spec().into(),
        player1: messages.next(),
        player2: messages.next(),
        more_players: messages.collect(),
        random_assignment: request.random_assignment,
        time_control: Some(encode::time_control(request.time_control)),
        join_timeout: has_command.then(|| JOIN_TIMEOUT.into()),
        illegal_moves_allowed: if has_person && kind.has_free_text { FREE_TEXT_TAKEBACKS } else { 0 },
        opening: request.opening.moves.clone(),
        start_position: request.opening.start_position.clone().unwrap_or_default(),
        seed: request.seed,
        ..Default::default()
    }
}

impl ShownEvents for RemoteEvents {
    async fn next_event(&mut self) -> Result<Option<pb::GameEvent>> {
        while let Some(update) = self.follower.next().await? {
            if let Update::Event(event) = update {
                apply_event(&mut self.record, event.clone());
                return Ok(Some(event));
            }
        }
        Ok(None)
    }
}

impl PeopleSeats for RemoteSeats {
    async fn turn(&mut self, side: Side, ply: u32) -> Result<Option<PersonTurn>> {
        let Some((_, follower)) = self.0.get_mut(&side) else { return Ok(None) };
        while let Some(update) = follower.next().await? {
            if let Update::Turn(turn) = update
                && turn.ply >= ply
            {
                let checker = if turn.legal_moves.is_empty() {
                    MoveChecker::FreeText(None)
                } else {
                    MoveChecker::List(turn.legal_moves.into_iter().collect())
                };
                return Ok(Some(PersonTurn { board: turn.board.unwrap_or_default(), checker }));
            }
        }
        Ok(None)
    }

    async fn act(&mut self, side: Side, ply: u32, text: Option<String>) -> Result<Option<String>> {
        match self.0.get(&side) {
            Some((seat, _)) => Ok(seat.act(ply, text.as_ref().map(Into::into)).await?),
            None => Ok(None),
        }
    }
}
