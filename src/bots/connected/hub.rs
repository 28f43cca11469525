//! One connected bot: its streams, and which of them holds each of its seats.

use std::collections::BTreeMap;
use std::pin::pin;
use std::sync::Arc;

use foldhash::HashMap;
use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use tokio::sync::Notify;

use super::hello::{Abilities, Claim, Style};
use super::post::Post;
use crate::arena::{Arena, Bot, BotKind, Connections, Pool, Seat, SeatHandle, Terms, UNRESUMABLE, Update};
use crate::error::Error;
use crate::game::obstacle::CANNOT_START;
use crate::game::{Advice, EventKind, Failure, GameId, Refusal};
use crate::rules::{Rules, Side};
use crate::wire::pb::play_response::Update as Message;
use crate::wire::{encode, pb};

pub(super) type SeatKey = (GameId, Side);
pub(super) type LinkId = u64;

pub(super) struct Hub {
    pub name: Arc<str>,
    board: Mutex<Board>,
}

struct Board {
    abilities: Abilities,
    links: BTreeMap<LinkId, Link>,
    routes: HashMap<SeatKey, Route>,
    next_link: LinkId,
}

/// An open stream.
struct Link {
    style: Style,
    post: Post,
    seats_held: usize,
}

struct Route {
    seat: SeatHandle,
    link: Option<LinkId>,
    /// The stream that held it keeps state, so no other stream can take it over unasked.
    is_reserved: bool,
    /// Its stream has had a turn of this game, and so knows the moves before it.
    is_briefed: bool,
    /// No stream has held it since this server started.
    is_unclaimed: bool,
    /// Tells the seat's driver that there is a stream to try.
    relinked: Arc<Notify>,
}

impl Hub {
    pub fn new(name: &str, abilities: Abilities) -> Self {
        let board = Board { abilities, links: BTreeMap::new(), routes: HashMap::default(), next_link: 0 };
        Self { name: name.into(), board: Mutex::new(board) }
    }

    /// Adds a stream, and gives it those of the `resume` seats that no other holds. Returns the
    /// rest, apart from those of waiting games, which it tells the stream to give up.
    pub fn attach(
        &self,
        arena: &Arc<Arena>,
        abilities: Abilities,
        style: Style,
        post: Post,
        mut resume: Vec<Claim>,
    ) -> Result<(LinkId, Vec<Claim>), Error> {
        // The stream would be told that it has lost the seats that are being left for the next server.
        if arena.is_stopping() {
            return Err(Error::ShuttingDown);
        }
        let mut board = self.board.lock();
        board.check_agreement(&abilities, &style)?;
        let earlier = board.links.iter().find(|(_, link)| link.is_earlier_self_of(&style)).map(|(&id, _)| id);
        if let Some(link) = earlier.and_then(|id| board.unlink(id)) {
            link.post.hang_up(Error::StreamReplaced);
        }
        board.abilities = abilities;
        board.next_link += 1;
        let id = board.next_link;
        board.links.insert(id, Link { style, post: post.clone(), seats_held: 0 });
        resume.retain(|&(game, side)| {
            let free = board
                .find(game, side)
                .ok()
                .filter(|key| board.routes.get(key).is_some_and(|route| route.link.is_none()));
            free.map(|key| board.bind(key, id)).is_none()
        });
        // Such a seat may be offered afresh as soon as the stream is announced, and this must come first.
        for (game, side) in
            resume.extract_if(.., |&mut (game, _)| arena.game(game).is_some_and(|game| game.is_waiting()))
        {
            post.send(Message::GameOver(pb::GameOver {
                seat: Some(encode::seat_id(game, side)),
                ..Default::default()
            }));
        }
        self.announce(arena, &board, id);
        Ok((id, resume))
    }

    pub fn check_agreement(&self, abilities: &Abilities, style: &Style) -> Result<(), Error> {
        self.board.lock().check_agreement(abilities, style)
    }

    pub fn detach(&self, arena: &Arena, id: LinkId) {
        let mut board = self.board.lock();
        if board.unlink(id).is_some() {
            self.announce(arena, &board, id);
        }
    }

    /// Follows the coming or going of the stream `changed`.
    fn announce(&self, arena: &Arena, board: &Board, changed: LinkId) {
        let affected = board.routes.values().filter(|route| route.link.is_none_or(|id| id == changed));
        affected.for_each(|route| route.relinked.notify_one());
        arena.places.set_capacity(Pool::Bot(self.name.clone()), board.capacity());
    }

    pub fn seat(&self, game: GameId, side: Option<Side>) -> Result<SeatHandle, Error> {
        let board = self.board.lock();
        let key = side.map_or_else(|| board.find(game, None), |side| Ok((game, side)))?;
        let route = board.routes.get(&key);
        route.map(|route| route.seat.clone()).ok_or(Error::NoSuchSeat)
    }

    async fn play_game(&self, mut seat: Seat) {
        let key = (seat.setup().id, seat.side());
        let relinked = Arc::new(Notify::new());
        let route = Route {
            seat: seat.clone(),
            link: None,
            is_reserved: false,
            is_briefed: false,
            is_unclaimed: true,
            relinked: relinked.clone(),
        };
        self.board.lock().routes.insert(key, route);
        self.offer(&seat);
        let (handle, mut is_overdue) = (seat.clone(), false);
        let mut grace = pin!(resume_grace_passed(&handle));
        loop {
            let update = tokio::select! {
                biased;
                update = seat.next_turn_or_rejection() => update,
                () = &mut grace, if !is_overdue => {
                    is_overdue = true;
                    self.abort_if_unclaimed(&seat);
                    continue;
                }
                () = relinked.notified() => {
                    self.offer(&seat);
                    if is_overdue {
                        self.abort_if_unclaimed(&seat);
                    }
                    continue;
                }
            };
            match update {
                None => break,
                Some(Update::Turn) => self.send_turn(&seat),
                Some(Update::Event(event)) => {
                    if let EventKind::MoveRejected(rejection) = event.kind
                        && seat.state().to_move() == seat.side()
                    {
                        let error = Refusal::BadMove(rejection).into();
                        self.send(key, |_| {
                            Message::Rejection(encode::rejection(key.0.to_string(), seat.state().ply(), &error))
                        });
                    }
                }
            }
        }
        if seat.state().finish.is_some() {
            self.send(key, |style| Message::GameOver(encode::game_over(seat.state(), seat.side(), style.is_brief)));
        }
        self.board.lock().remove(key);
    }

    /// A bot that is back after a restart, but has lost what it kept of a game, must not lose that
    /// game on time for the outage.
    fn abort_if_unclaimed(&self, seat: &SeatHandle) {
        let is_forgotten = {
            let mut board = self.board.lock();
            let key = (seat.setup().id, seat.side());
            // A stream that has only just come may be able to take it.
            board.link_for(key, false);
            !board.links.is_empty() && board.routes.get(&key).is_some_and(|route| route.is_unclaimed)
        };
        if is_forgotten {
            let who = seat.setup().who(seat.side());
            seat.abort(UNRESUMABLE, &format!("the referee was restarted, and {who} came back without the game"));
        }
    }

    /// Finds the seat a stream, and tells that stream what it needs to go on.
    fn offer(&self, seat: &Seat) {
        let key = (seat.setup().id, seat.side());
        let is_starting = seat.is_starting();
        let keeps_state = self.board.lock().link_for(key, is_starting).map(|(_, link)| link.style.keeps_state);
        match keeps_state {
            // Even a seat that was ready: the game must not start against a bot known to be away.
            None if is_starting => seat.expect_soon(),
            Some(_) if is_starting && let Err(why) = self.check_fit(seat) => seat.fail(Failure::new(CANNOT_START, why)),
            Some(true) if is_starting => {
                seat.expect_soon();
                self.send(key, |_| Message::GameStarting(encode::game_starting(seat.setup(), seat.side())));
            }
            Some(false) if is_starting => seat.ready(),
            // A stream that has had one of its turns has had this one, and must not answer it twice.
            _ if seat.owes_move() && !self.board.lock().routes.get(&key).is_some_and(|route| route.is_briefed) => {
                self.send_turn(seat)
            }
            _ => {}
        }
    }

    /// A later hello may have narrowed what the bot plays, while the game waited.
    fn check_fit(&self, seat: &Seat) -> Result<(), String> {
        if !seat.setup().opening.is_empty() && !self.terms().takes_opening {
            return Err(self.why_no_opening().into());
        }
        self.check(&seat.setup().rules)
    }

    fn send_turn(&self, seat: &Seat) {
        let time_left = seat.start_clock();
        let (key, state) = ((seat.setup().id, seat.side()), seat.state());
        let mut board = self.board.lock();
        if let Some((route, link)) = board.link_for(key, false) {
            let mut turn = encode::turn(state, time_left, link.style.is_brief);
            if !std::mem::replace(&mut route.is_briefed, true) && link.style.is_brief && state.ply() > 1 {
                turn.history = state.setup.rules.notations(&state.moves);
            }
            link.post.send(Message::Turn(turn));
        } else {
            board.routes.entry(key).and_modify(|route| route.is_briefed = false);
            drop(board);
            seat.notes().advise(Advice { on_timeout: Some("its stream broke during the game"), ..Advice::default() });
        }
    }

    /// Does nothing if no stream holds the seat.
    fn send(&self, key: SeatKey, message: impl FnOnce(&Style) -> Message) {
        if let Some((_, link)) = self.board.lock().link_for(key, false) {
            link.post.send(message(&link.style));
        }
    }
}

/// Never returns for a game that was not resumed.
async fn resume_grace_passed(seat: &SeatHandle) {
    match seat.resume_grace() {
        Some(grace) => seat.clock().sleep(grace).await,
        None => std::future::pending().await,
    }
}

impl Link {
    fn is_earlier_self_of(&self, newcomer: &Style) -> bool {
        newcomer.instance_id.is_some() && self.style.instance_id == newcomer.instance_id
    }
}

impl Board {
    fn check_agreement(&self, abilities: &Abilities, style: &Style) -> Result<(), Error> {
        if self.abilities == *abilities || self.links.values().all(|link| link.is_earlier_self_of(style)) {
            return Ok(());
        }
        Err(Error::invalid(
            "hello",
            "rules, takes_opening and takes_back must be the same as on this name's other open streams",
        ))
    }

    fn capacity(&self) -> usize {
        self.links.values().map(|link| link.style.capacity).sum()
    }

    fn find(&self, game: GameId, side: Option<Side>) -> Result<SeatKey, Error> {
        let mut held = Side::BOTH
            .into_iter()
            .filter(|&held| side.is_none_or(|side| side == held) && self.routes.contains_key(&(game, held)));
        match (held.next(), held.next()) {
            (Some(side), None) => Ok((game, side)),
            (None, _) => Err(Error::NoSuchSeat),
            _ => Err(Error::invalid("side", "must be given in a game against itself")),
        }
    }

    /// The stream that holds a seat, or that can be given it. A seat that `is_new` can go to any;
    /// one in mid-game only to a stream that keeps no state, even one that is full, since the
    /// clock is running.
    fn link_for(&mut self, key: SeatKey, is_new: bool) -> Option<(&mut Route, &Link)> {
        let route = self.routes.get(&key)?;
        if route.link.is_none() && (is_new || !route.is_reserved) {
            let able = self.links.iter().filter(|(_, link)| is_new || !link.style.keeps_state);
            let least_busy = able.min_by_key(|(_, link)| (link.seats_held >= link.style.capacity, link.seats_held));
            self.bind(key, *least_busy?.0);
        }
        let route = self.routes.get_mut(&key)?;
        let link = self.links.get(&route.link?)?;
        Some((route, link))
    }

    fn bind(&mut self, key: SeatKey, id: LinkId) {
        if let (Some(route), Some(link)) = (self.routes.get_mut(&key), self.links.get_mut(&id)) {
            (route.link, route.is_reserved, route.is_briefed) = (Some(id), link.style.keeps_state, false);
            route.is_unclaimed = false;
            link.seats_held += 1;
            link.post.make_room_for(link.seats_held);
        }
    }

    fn unlink(&mut self, id: LinkId) -> Option<Link> {
        self.routes.values_mut().for_each(|route| _ = route.link.take_if(|link| *link == id));
        self.links.remove(&id)
    }

    fn remove(&mut self, key: SeatKey) {
        if let Some(link) = self.routes.remove(&key).and_then(|route| self.links.get_mut(&route.link?)) {
            link.seats_held -= 1;
        }
    }
}

impl Bot for Hub {
    fn kind(&self) -> BotKind {
        let board = self.board.lock();
        BotKind::Connected(Connections {
            streams: board.links.len(),
            capacity: board.capacity(),
            seats_held: board.routes.len(),
            rules: board.abilities.rules.iter().map(ToString::to_string).collect(),
        })
    }

    fn terms(&self) -> Terms {
        let Abilities { takes_opening, takes_back, .. } = self.board.lock().abilities;
        Terms { takes_opening, takes_back, pool: Some(Pool::Bot(self.name.clone())), ..Terms::default() }
    }

    fn check(&self, rules: &Rules) -> Result<(), String> {
        let played = &self.board.lock().abilities.rules;
        if played.is_empty() || played.iter().any(|pattern| pattern.matches(rules)) {
            return Ok(());
        }
        Err(format!(
            "does not play {rules}, only {}",
            played.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ")
        ))
    }

    fn play(&self, seat: Seat) -> BoxFuture<'_, ()> {
        Box::pin(self.play_game(seat))
    }
}
