//! `ottla user`: those who log in by SCRAM.

use std::io::{self, BufRead, IsTerminal, Read};

use clap::{Args, Subcommand, ValueEnum, value_parser};
use console::Term;
use ottla_client::{Client, UserCredential};
use ottla_security::Secret;
use ottla_security::sasl::Mechanism;
use ottla_security::sasl::scram::{Hash, ITERATIONS};

use crate::confirm::Consent;
use crate::connection::Connection;
use crate::error::Error;
use crate::output::{Format, Table};
use crate::runtime::block_on;

const MAX_PASSWORD_BYTES: usize = 4096;

#[derive(Args)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    connection: Connection,
    #[command(flatten)]
    format: Format,
}

#[derive(Subcommand)]
enum Command {
    /// List the users and their mechanisms
    #[command(visible_alias = "ls")]
    List,
    /// Create a user. The password is asked for, or read from standard input
    Create(Password),
    /// Change a user's password
    Update(Password),
    /// Delete a user. Its ACLs stay, and so do its open connections
    Delete {
        #[command(flatten)]
        user: User,
        #[command(flatten)]
        consent: Consent,
    },
}

#[derive(Args)]
struct User {
    /// The name that it logs in with
    name: String,
    /// Only this mechanism. Without it a new user gets both, and any other change is to all that the user has
    #[arg(long, value_enum, ignore_case = true)]
    mechanism: Option<Scram>,
}

#[derive(Args)]
struct Password {
    #[command(flatten)]
    user: User,
    /// The password. Other users of this machine can see it here
    #[arg(long)]
    password: Option<String>,
    /// How often the password is hashed [default: 4096, or as many as before]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(i64::from(*ITERATIONS.start())..=i64::from(*ITERATIONS.end())))]
    iterations: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Scram {
    #[value(name = "SCRAM-SHA-256")]
    Sha256,
    #[value(name = "SCRAM-SHA-512")]
    Sha512,
}

pub(crate) fn run(Arguments { command, connection, format }: Arguments) -> Result<(), Error> {
    let client = connection.client()?;
    let (done, credentials) = match command {
        Command::List => {
            return format.print(&block_on(async { Ok(client.credentials().await?) })?, |all| table(all));
        }
        Command::Create(password) => ("Created", block_on(create(&client, password))?),
        Command::Update(password) => ("Changed", block_on(update(&client, password))?),
        Command::Delete { user, consent } => ("Deleted", block_on(delete(&client, &user, consent))?),
    };
    format.print(&credentials, |credentials| format!("{done} {}.", describe(credentials)))
}

async fn create(client: &Client, password: Password) -> Result<Vec<UserCredential>, Error> {
    let user = &password.user;
    if !user.credentials(client).await?.is_empty() {
        let name = &user.name;
        return Err(Error::Usage(format!(
            "user {name:?} exists. Change its password with `ottla user update`"
        )));
    }
    let hashes = Hash::ALL.into_iter().filter(|&hash| user.means(hash));
    let credentials =
        hashes.map(|hash| UserCredential { user: user.name.clone(), hash, iterations: *ITERATIONS.start() });
    set(client, credentials.collect(), password).await
}

async fn update(client: &Client, password: Password) -> Result<Vec<UserCredential>, Error> {
    set(client, password.user.existing(client).await?, password).await
}

async fn set(
    client: &Client,
    mut credentials: Vec<UserCredential>,
    given: Password,
) -> Result<Vec<UserCredential>, Error> {
    let password = given.password.map_or_else(read_password, Ok)?;
    if password.is_empty() || password.len() > MAX_PASSWORD_BYTES {
        return Err(Error::Usage(format!(
            "a password has 1 to {MAX_PASSWORD_BYTES} bytes. Type it when asked, or send it as a line on standard input"
        )));
    }
    let password = Secret::new(password);
    for credential in &mut credentials {
        credential.iterations = given.iterations.unwrap_or(credential.iterations);
        client.set_password(credential, &password).await?;
    }
    Ok(credentials)
}

async fn delete(client: &Client, user: &User, consent: Consent) -> Result<Vec<UserCredential>, Error> {
    let credentials = user.existing(client).await?;
    consent.ask(format!("Delete {}?", describe(&credentials)))?;
    for credential in &credentials {
        client.delete_credential(&credential.user, credential.hash).await?;
    }
    Ok(credentials)
}

impl User {
    fn means(&self, hash: Hash) -> bool {
        self.mechanism.is_none_or(|it| {
            matches!((it, hash), (Scram::Sha256, Hash::Sha256) | (Scram::Sha512, Hash::Sha512))
        })
    }

    async fn credentials(&self, client: &Client) -> Result<Vec<UserCredential>, Error> {
        Ok(client
            .credentials()
            .await?
            .into_iter()
            .filter(|it| it.user == self.name && self.means(it.hash))
            .collect())
    }

    async fn existing(&self, client: &Client) -> Result<Vec<UserCredential>, Error> {
        Some(self.credentials(client).await?).filter(|all| !all.is_empty()).ok_or_else(|| {
            let with = if self.mechanism.is_some() { " with that mechanism" } else { "" };
            Error::Usage(format!(
                "there is no user {:?}{with}. `ottla user list` shows those there are",
                self.name
            ))
        })
    }
}

fn read_password() -> Result<String, Error> {
    let unreadable = |cause| Error::Usage(format!("cannot read the password: {cause}"));
    if !io::stdin().is_terminal() {
        let mut line = String::new();
        io::stdin().lock().take(2 * MAX_PASSWORD_BYTES as u64).read_line(&mut line).map_err(unreadable)?;
        return Ok(line.trim_end_matches(['\r', '\n']).to_owned());
    }
    let terminal = Term::stderr();
    let ask =
        |prompt| terminal.write_str(prompt).and_then(|()| terminal.read_secure_line()).map_err(unreadable);
    let password = ask("Password: ")?;
    if password != ask("The same again: ")? {
        return Err(Error::Usage("the two passwords differ, so nothing was changed".to_owned()));
    }
    Ok(password)
}

/// Of one user.
fn describe(credentials: &[UserCredential]) -> String {
    let mechanisms: Vec<_> = credentials.iter().map(|it| Mechanism::Scram(it.hash).name()).collect();
    let user = credentials.first().map_or("", |it| &it.user);
    format!("user {user:?} for {}", mechanisms.join(" and "))
}

fn table(credentials: &[UserCredential]) -> Table {
    let mut table = Table::new(["USER", "MECHANISM", "ITERATIONS"]);
    for it in credentials {
        table.row([it.user.clone(), Mechanism::Scram(it.hash).to_string(), it.iterations.to_string()]);
    }
    table
}
