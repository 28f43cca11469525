//! The calls of connected bots, and the list of all bots.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::TryStreamExt;
use prost::Message;
use tracing::Instrument;

use super::play_meter::{ORDINARY_MESSAGE_BYTES, PlayMeter};
use crate::arena::Arena;
use crate::auth::{Caller, Keyring, StreamQuota};
use crate::bots::connected::{ConnectedBots, Hello, InboundHalf, NameCredential};
use crate::compute::{Executor, Throttle, WhenWoken};
use crate::error::Error;
use crate::ladder::Ladders;
use crate::node::buffers::Inbound;
use crate::node::catalogue::CurrentCatalogue;
use crate::node::rpc::RpcRequest;
use crate::node::streams::{self, Replies};
use crate::store::SavedBot;
use crate::wire::pb::play_request::Message as BotMessage;
use crate::wire::{PlayReply, decode, encode, pb, trace_context};

const HELLO_TIMEOUT: Duration = Duration::from_secs(10);

pub struct BotService {
    pub(in crate::node) arena: Arc<Arena>,
    pub(in crate::node) connected_bots: Arc<ConnectedBots>,
    pub(in crate::node) keys: Arc<Keyring>,
    pub(in crate::node) ladders: Arc<Ladders>,
    pub(in crate::node) catalogue: CurrentCatalogue,
    pub(in crate::node) streams: Arc<StreamQuota>,
    pub(in crate::node) inbound: Inbound,
    pub(in crate::node) executor: Executor,
    /// For rejected messages on the `Play` streams of callers who have no account.
    pub(in crate::node) rejections: Throttle,
}

/// A stream's first message.
struct Greeting {
    name: String,
    secret: String,
    /// Its error is reported only to a caller who may use the name.
    hello: Result<Hello, Error>,
}

impl BotService {
    pub async fn list_bots(&self, mut request: RpcRequest<'_, pb::ListBotsRequest>) -> Result<Bytes, Error> {
        let pb::ListBotsRequest {} = request.message().await?;
        let format = request.format;
        let roster = self.arena.roster.clone();
        let cost = 4 * roster.count();
        self.executor.run(cost, move || Ok(format.encode(&pb::ListBotsResponse { bots: encode::bots(&roster) }))).await
    }

    /// Takes a `Play` stream. Each of `requests` is a `PlayRequest`, in protobuf.
    pub async fn play(
        self: &Arc<Self>,
        caller: &Caller,
        mut requests: Replies<Bytes>,
    ) -> Result<Replies<PlayReply>, Error> {
        caller.may_connect()?;
        let permit = self.streams.take(caller.account())?;
        let first = match tokio::time::timeout(HELLO_TIMEOUT, requests.try_next()).await {
            Ok(first) => first?.unwrap_or_default(),
            Err(_) => Bytes::new(),
        };
        let meter = PlayMeter::new(caller, &self.rejections);
        meter.charge_hello(first.len())?;
        let Greeting { name, secret, hello } = self.decode(first, Self::check_greeting).await?;

        caller.may_connect_as(&name)?;
        let owners = self.keys.owners_of(&name);
        let credential = match (caller.holder(), decode::given(&secret)) {
            (Some(_), _) => NameCredential::Key(caller.scope(), &owners),
            (None, Some(secret)) => NameCredential::Secret(secret),
            (None, None) => return Err(Error::invalid("hello.secret", "is needed, to keep the name from others")),
        };
        let hello = hello?;
        let capacity = hello.capacity();
        meter.charge_claims(hello.claim_count());
        let (inbound_half, outbox) = self.connected_bots.connect(hello, credential).await?;

        let traceparent = trace_context::current().map(tracing::field::display);
        let span = tracing::info_span!(parent: None, "stream", bot = name, traceparent);
        span.in_scope(|| tracing::info!(capacity, "the bot has connected"));
        tokio::spawn(self.clone().read_stream(caller.clone(), name, meter, inbound_half, requests).instrument(span));
        Ok(streams::to_bot(outbox, permit))
    }

    /// Registers the names that the store has. The next hello may take those that are `released`.
    pub fn restore(&self, bots: Vec<SavedBot>, released: &[String]) {
        for bot in bots {
            // On a server with no keys, nobody could prove to own a name that belongs to a key.
            let can_be_proved = !(self.keys.is_open() && bot.is_owned_by_key);
            let is_still_owned = can_be_proved && !released.contains(&bot.name);
            self.connected_bots.restore(bot, is_still_owned);
        }
    }

    fn check_greeting(&self, first: Option<BotMessage>) -> Result<Greeting, Error> {
        let Some(BotMessage::Hello(hello)) = first else {
            return Err(Error::invalid("hello", "must be the stream's first message, and come within ten seconds"));
        };
        let sample_game_of = |ladder: &str| Ok(self.ladders.get(ladder)?.settings().sample_game());
        let checked = Hello::check(&hello, &self.arena.limits, &self.catalogue.get(), sample_game_of);
        Ok(Greeting { name: hello.name, secret: hello.secret, hello: checked })
    }

    /// Runs apart from the replies, so that moves are read and stamped even if the bot reads nothing.
    async fn read_stream(
        self: Arc<Self>,
        caller: Caller,
        name: String,
        mut meter: PlayMeter,
        inbound_half: InboundHalf,
        mut requests: Replies<Bytes>,
    ) {
        // A second hello is refused just as an empty message is. It may be slow to drop, so the decoder drops it.
        let without_hello = |_: &Self, message| match message {
            Some(BotMessage::Hello(_)) => Ok(None),
            other => Ok(other),
        };
        let read_all = async {
            while let Some(bytes) = requests.try_next().await? {
                let length = bytes.len();
                let effect = match self.decode(bytes, without_hello).await? {
                    Some(BotMessage::Usage(_) | BotMessage::Stderr(_)) if meter.is_over_its_share() => {
                        inbound_half.ignore()
                    }
                    message => inbound_half.receive(message, self.arena.clock.stamp()),
                };
                meter.charge(effect, length).await?;
                tokio::task::coop::consume_budget().await;
            }
            Ok(())
        };
        let end = pin!(async {
            tokio::select! {
                biased;
                () = inbound_half.closed() => {}
                error = caller.access_ended() => inbound_half.close(error),
                never = inbound_half.drain_when_asked(|| self.ladders.with_open_pairing_of(&name)) => match never {},
            }
        });
        tokio::select! {
            biased;
            () = WhenWoken::new(end) => {}
            read = read_all => {
                if let Err(error) = read {
                    inbound_half.close(error);
                }
            }
        }
        tracing::info!("the bot's stream has ended");
    }

    /// A message that is small enough to be a move is decoded at once, and a larger one on another thread. `check` runs
    /// on the same thread as the decoding.
    async fn decode<T: Send + 'static>(
        self: &Arc<Self>,
        bytes: Bytes,
        check: impl FnOnce(&Self, Option<BotMessage>) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let read = move |service: &Self, bytes: Bytes| {
            let unreadable = |error| Error::invalid("message", format!("cannot be read: {error}"));
            check(service, pb::PlayRequest::decode(bytes).map_err(unreadable)?.message)
        };
        if bytes.len() <= ORDINARY_MESSAGE_BYTES {
            return read(self, bytes);
        }
        let service = self.clone();
        let bytes = self.inbound.accept(bytes)?;
        Box::pin(self.executor.heavy.run(move || read(&service, bytes))).await
    }
}
