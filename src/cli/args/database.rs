//! `--database-url`, and keeping its password from bots.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::cli::{Error, Result, secrets};
use crate::store::{self, DatabaseAddress};

const FLAG: &str = "--database-url";
const VARIABLE: &str = "REFEREE_DATABASE_URL";

#[derive(clap::Args)]
pub struct DatabaseArgs {
    /// A PostgreSQL, as postgres://USER:PASSWORD@HOST/DATABASE?sslmode=MODE; prefer the variable
    // A string, since clap would repeat a value that it cannot parse.
    #[arg(long, env = VARIABLE, value_name = "URL", hide_env_values = true)]
    database_url: Option<String>,
}

impl DatabaseArgs {
    pub fn is_given(&self) -> bool {
        self.database_url.is_some()
    }

    pub fn is_from_environment(&self) -> bool {
        self.database_url.is_some() && self.database_url == std::env::var(VARIABLE).ok()
    }

    pub fn database(&self) -> Result<Option<store::Database>> {
        Ok(self.address()?.map(store::Database::at))
    }

    fn address(&self) -> Result<Option<DatabaseAddress>> {
        let Some(url) = &self.database_url else { return Ok(None) };
        secrets::hide_from_children();
        url.parse().map(Some).map_err(|why| Error::Usage(format!("{FLAG}: {why}")))
    }

    /// Any process can read another's command line. So if the password is there, this process re-executes itself with
    /// the URL in its environment instead. Returns only if there is no need to, or if the `exec` fails.
    pub fn hide_password_from_command_line(&self) -> Result {
        let Some(url) = &self.database_url else { return Ok(()) };
        let has_password = matches!(self.address(), Ok(Some(address)) if address.has_password_in_url());
        if !has_password {
            return Ok(());
        }

        let given: Vec<_> = std::env::args_os().collect();
        let is_url_flag = |word: &OsString| word == FLAG || word == url.as_str() || *word == *format!("{FLAG}={url}");
        let kept: Vec<_> = given.iter().filter(|word| !is_url_flag(word)).collect();
        if kept.len() == given.len() {
            return Ok(());
        }

        let Some((name, arguments)) = kept.split_first() else { return Ok(()) };
        let error = Command::new(std::env::current_exe()?).arg0(name).args(arguments).env(VARIABLE, url).exec();
        Err(Error::Failed(format!("cannot hide the database's password ({error}); give the URL in {VARIABLE}")))
    }
}
