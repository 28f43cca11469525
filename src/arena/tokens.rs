//! Tokens and receipts: keyed hashes under the server's secret, so that none is ever stored.

use crate::game::{GameId, Receipt};
use crate::rules::Side;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Seat(Side),
    Organizer,
    /// The organizer of the tournament that has this id.
    Tournament,
}

/// Has no `Debug`, so that it cannot reach a log.
pub struct Secret([u8; blake3::KEY_LEN]);

impl Secret {
    pub fn draw() -> std::io::Result<Self> {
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

    /// Tells one secret from another, and nothing else of it.
    pub fn fingerprint(&self) -> [u8; 16] {
        self.short_hash(b'f', &[])
    }

    pub(super) fn token(&self, game: GameId, role: Role) -> String {
        self.token_hash(game, role).to_hex().to_string()
    }

    /// The first of `roles` that `token` grants.
    pub(super) fn role_of(&self, token: &str, game: GameId, roles: &[Role]) -> Option<Role> {
        let given = blake3::Hash::from_hex(token).ok()?;
        // Equality of BLAKE3 hashes takes constant time.
        roles.iter().copied().find(|&role| given == self.token_hash(game, role))
    }

    pub(super) fn grants(&self, token: &str, game: GameId, role: Role) -> bool {
        self.role_of(token, game, &[role]).is_some()
    }

    fn token_hash(&self, game: GameId, role: Role) -> blake3::Hash {
        let purpose = match role {
            Role::Seat(Side::X) => b'x',
            Role::Seat(Side::O) => b'o',
            Role::Organizer => b'g',
            Role::Tournament => b't',
        };
        // The same as `Self::hash`, without the cost of a `Hasher`.
        let mut input = [purpose; 17];
        input[1..].copy_from_slice(game.0.as_bytes());
        blake3::keyed_hash(&self.0, &input)
    }

    pub(super) fn receipt(&self, request_id: &[u8], request: &[u8]) -> Receipt {
        Receipt { request_id: self.short_hash(b'i', request_id), request: self.short_hash(b'r', request) }
    }

    /// Stands for whoever can give `proof`, and cannot be turned back into it.
    pub(super) fn identity(&self, proof: &[u8]) -> [u8; 16] {
        self.short_hash(b'w', proof)
    }

    fn short_hash(&self, purpose: u8, data: &[u8]) -> [u8; 16] {
        let hash = self.hash(purpose, data);
        std::array::from_fn(|index| hash.as_bytes()[index])
    }

    /// The first byte keeps each use of the key apart from the others.
    fn hash(&self, purpose: u8, data: &[u8]) -> blake3::Hash {
        blake3::Hasher::new_keyed(&self.0).update(&[purpose]).update(data).finalize()
    }
}
