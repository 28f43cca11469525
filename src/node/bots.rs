//! The calls of bots, and about them.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use tracing::Instrument;

use super::streams::{self, Replies};
use super::{Call, Node};
use crate::auth::Caller;
use crate::bots::connected::{Hello, Proof};
use crate::error::Error;
use crate::wire::{decode, encode, pb};

const HELLO_TIMEOUT: Duration = Duration::from_secs(10);

impl Node {
    pub(super) async fn list_bots(self: &Arc<Self>, call: Call<'_>) -> Result<Bytes, Error> {
        call.caller.may_read()?;
        let (pb::ListBotsRequest {}, format) = (self.decode(&call).await?, call.format);
        let arena = self.arena.clone();
        let list = move || Ok(format.encode(&pb::ListBotsResponse { bots: encode::bots(&arena.roster) }));
        self.readers.run(4 * self.arena.roster.count(), list).await
    }

    pub async fn play(
        &self,
        caller: Caller<'_>,
        mut requests: impl Stream<Item = Result<pb::PlayRequest, Error>> + Unpin + Send + 'static,
    ) -> Result<Replies<pb::PlayResponse>, Error> {
        caller.may_connect()?;
        let permit = self.streams.take()?;
        let first = tokio::time::timeout(HELLO_TIMEOUT, requests.try_next()).await.unwrap_or(Ok(None))?;
        let Some(pb::play_request::Message::Hello(hello)) = first.and_then(|request| request.message) else {
            return Err(Error::invalid("hello", "must be the stream's first message, and come within ten seconds"));
        };
        caller.may_connect_as(&hello.name)?;
        let no_secret = || Error::invalid("hello.secret", "is needed, to keep the name from others");
        let proof = match caller {
            Caller::Holder(..) => Proof::Key(caller.scope()),
            _ => Proof::Secret(decode::given(&hello.secret).ok_or_else(no_secret)?),
        };
        let (line, outbox) = self.switchboard.connect(Hello::check(&hello, &self.arena.limits)?, proof).await?;
        let span = tracing::info_span!("stream", bot = hello.name);
        span.in_scope(|| tracing::info!(capacity = hello.capacity.max(1), "the bot has connected"));

        // Apart from the replies, so that moves are read and stamped even if the bot reads nothing.
        let arena = self.arena.clone();
        let listen = async move {
            let read_all = async {
                while let Some(request) = requests.next().await {
                    match request {
                        Ok(request) => line.receive(request.message, arena.clock.stamp()),
                        Err(error) => return line.hang_up(error),
                    }
                    tokio::task::coop::consume_budget().await;
                }
            };
            tokio::select! {
                biased;
                () = line.closed() => {}
                () = read_all => {}
            }
            tracing::info!("the bot's stream has ended");
        };
        tokio::spawn(listen.instrument(span));
        Ok(streams::to_bot(outbox, permit))
    }
}
