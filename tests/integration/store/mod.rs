//! The store's file: refusals, the secret, history, backups, export and old formats.

mod backup;
mod export;
mod files;
mod history;
mod old_formats;
mod refusals;
mod secret;
