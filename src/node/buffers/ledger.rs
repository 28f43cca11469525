//! A budget of bytes. Past it the oldest entries are dropped, so those who dawdle lose and newcomers do not.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;

pub struct Ledger<T>(Arc<Mutex<Book<T>>>);

struct Book<T> {
    limit: usize,
    total: usize,
    /// Oldest first, each with its bytes.
    entries: BTreeMap<u64, (usize, T)>,
    next_key: u64,
}

/// Leaves the ledger when it is dropped.
pub struct Entry<T> {
    book: Arc<Mutex<Book<T>>>,
    key: u64,
}

impl<T> Ledger<T> {
    pub fn new(limit: usize) -> Self {
        Self(Arc::new(Mutex::new(Book { limit, total: 0, entries: BTreeMap::new(), next_key: 0 })))
    }

    /// Keeps `held` until the entry is dropped or pushed out.
    pub fn enter(&self, bytes: usize, held: T) -> Entry<T> {
        let key = {
            let mut book = self.0.lock();
            book.next_key += 1;
            let key = book.next_key;
            book.entries.insert(key, (0, held));
            key
        };
        let entry = Entry { book: self.0.clone(), key };
        entry.resize(bytes);
        entry
    }
}

impl<T> Entry<T> {
    /// The newest entry always stays, however large it is.
    pub fn resize(&self, bytes: usize) {
        let book = &mut *self.book.lock();
        if let Some((size, _)) = book.entries.get_mut(&self.key) {
            book.total = book.total - std::mem::replace(size, bytes) + bytes;
        }
        while book.total > book.limit && book.entries.len() > 1 {
            book.total -= book.entries.pop_first().map_or(0, |(_, (size, _))| size);
        }
    }

    /// `None` once it has been pushed out.
    pub fn read<R>(&self, look: impl FnOnce(&T) -> R) -> Option<R> {
        self.book.lock().entries.get(&self.key).map(|(_, held)| look(held))
    }
}

impl<T> Drop for Entry<T> {
    fn drop(&mut self) {
        let book = &mut *self.book.lock();
        book.total -= book.entries.remove(&self.key).map_or(0, |(size, _)| size);
    }
}
