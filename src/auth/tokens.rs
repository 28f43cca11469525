//! Tokens and idempotency keys. Both are keyed hashes under the server's secret, so no token is ever stored.

use crate::error::Error;
use crate::game::{GameId, IdempotencyKey, TournamentId};
use crate::rules::Side;

/// What a token allows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenGrant {
    Seat(GameId, Side),
    Organizer(GameId),
    Tournament(TournamentId),
}

/// The server's secret. It has no `Debug`, so that it cannot reach a log.
#[derive(Clone)]
pub struct Secret([u8; blake3::KEY_LEN]);

impl Secret {
    pub fn generate() -> std::io::Result<Self> {
        let mut key = [0; blake3::KEY_LEN];
        getrandom::fill(&mut key).map_err(std::io::Error::other)?;
        Ok(Self(key))
    }

    pub fn from_hex(text: &str) -> Option<Self> {
        Some(Self(blake3::Hash::from_hex(text).ok()?.into()))
    }

    pub fn to_hex(&self) -> String {
        blake3::Hash::from(self.0).to_hex().to_string()
    }

    /// Tells one secret from another, and reveals nothing else about it.
    pub fn fingerprint(&self) -> [u8; 16] {
        self.short_hash(b'f', &[])
    }

    pub fn token(&self, grant: TokenGrant) -> String {
        self.token_hash(grant).to_hex().to_string()
    }

    /// The value with which the nodes of a cluster authenticate each other.
    pub fn peer_proof(&self) -> blake3::Hash {
        self.hash(b'p', &[])
    }

    pub fn seat_of(&self, game: GameId, token: &str) -> Result<Side, Error> {
        let given = blake3::Hash::from_hex(token).map_err(|_| Error::BadSeatToken)?;
        // Equality of BLAKE3 hashes takes constant time.
        let is_granted = |&side: &Side| given == self.token_hash(TokenGrant::Seat(game, side));
        Side::ALL.into_iter().find(is_granted).ok_or(Error::BadSeatToken)
    }

    /// `token` is `None` for a caller who needs none.
    pub fn check_organizer(&self, grant: TokenGrant, token: Option<&str>) -> Result<(), Error> {
        let Some(token) = token else { return Ok(()) };
        match blake3::Hash::from_hex(token) {
            Ok(given) if given == self.token_hash(grant) => Ok(()),
            _ => Err(Error::BadOrganizerToken),
        }
    }

    fn token_hash(&self, grant: TokenGrant) -> blake3::Hash {
        let (purpose, id) = match grant {
            TokenGrant::Seat(game, side) => (b"xoABCDEF"[side.index()], game.0),
            TokenGrant::Organizer(game) => (b'g', game.0),
            TokenGrant::Tournament(tournament) => (b't', tournament.0),
        };
        // The same as `Self::hash`, without the cost of a `Hasher`.
        let mut input = [purpose; 17];
        input[1..].copy_from_slice(id.as_bytes());
        blake3::keyed_hash(&self.0, &input)
    }

    /// The `request_id` is hashed with its caller's `scope`, so the ids of two callers cannot collide.
    pub fn idempotency_key(&self, scope: [u8; 32], request_id: &str, request: &[u8]) -> IdempotencyKey {
        let scoped_id = [&scope, request_id.as_bytes()].concat();
        IdempotencyKey { request_id: self.short_hash(b'i', &scoped_id), request: self.short_hash(b'r', request) }
    }

    /// An id for whoever can give `proof`. The proof cannot be recovered from the id.
    pub fn identity(&self, proof: &[u8]) -> [u8; 16] {
        self.short_hash(b'w', proof)
    }

    fn short_hash(&self, purpose: u8, data: &[u8]) -> [u8; 16] {
        let hash = self.hash(purpose, data);
        std::array::from_fn(|index| hash.as_bytes()[index])
    }

    /// `purpose` keeps each use of the secret apart from the others.
    fn hash(&self, purpose: u8, data: &[u8]) -> blake3::Hash {
        blake3::Hasher::new_keyed(&self.0).update(&[purpose]).update(data).finalize()
    }
}
