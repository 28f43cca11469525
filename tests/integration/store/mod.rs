//! The store's file: refusals, damage, the secret, history, backups, export, old formats and migrations.

#[cfg(target_os = "linux")]
mod abandoned_lists;
mod backup;
mod damage;
mod duplicate_requests;
mod export;
mod helpers;
mod history;
mod migrations;
mod old_formats;
mod permissions;
mod refusals;
mod results;
mod secret;
