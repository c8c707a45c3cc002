//! `ottla acl`.

mod selection;

use std::collections::BTreeSet;

use clap::{Args, Subcommand};
use ottla_client::{Acl, Client};

use self::selection::{Roles, Selection};
use crate::confirm::Consent;
use crate::connection::Connection;
use crate::error::Error;
use crate::output::{Format, Table, count, note};
use crate::runtime::block_on;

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
    /// List the ACLs that match the flags, or all
    #[command(visible_alias = "ls")]
    List(Selection),
    /// Create an ACL for each principal, host, resource and operation
    Create {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        roles: Roles,
    },
    /// Show the ACLs that match the flags, and delete them
    Delete {
        #[command(flatten)]
        selection: Selection,
        #[command(flatten)]
        consent: Consent,
    },
}

pub(crate) fn run(Arguments { command, connection, format }: Arguments) -> Result<(), Error> {
    let client = connection.client()?;
    match command {
        Command::List(selection) => {
            format.print(&block_on(matching(&client, &selection))?, |acls| table(acls))
        }
        Command::Create { selection, roles } => {
            let acls = selection.acls(&roles)?;
            block_on(async { Ok(client.create_acls(&acls).await?) })?;
            format.print(&acls, |acls| format!("{}\nCreated {}.", table(acls), count(acls.len(), "ACL")))
        }
        Command::Delete { selection, consent } => {
            let acls = block_on(delete(&client, &selection, consent))?;
            format.print(&acls, |acls| format!("Deleted {}.", count(acls.len(), "ACL")))
        }
    }
}

async fn matching(client: &Client, selection: &Selection) -> Result<Vec<Acl>, Error> {
    let mut acls = BTreeSet::new();
    for filter in selection.filters() {
        acls.extend(client.acls(&filter).await?);
    }
    Ok(Vec::from_iter(acls))
}

/// Only those that were shown, whatever has come to match since.
async fn delete(client: &Client, selection: &Selection, consent: Consent) -> Result<Vec<Acl>, Error> {
    if selection.is_everything() {
        return Err(Error::Usage("name a principal or a resource whose ACLs are to go".to_owned()));
    }
    let acls = matching(client, selection).await?;
    if acls.is_empty() {
        return Err(Error::Usage("no ACL matches. `ottla acl list` shows those there are".to_owned()));
    }
    note(table(&acls));
    consent.ask(format!("Delete {}?", count(acls.len(), "ACL")))?;
    client.delete_acls(&acls).await?;
    Ok(acls)
}

fn table(acls: &[Acl]) -> Table {
    let mut table =
        Table::new(["PRINCIPAL", "PERMISSION", "OPERATION", "RESOURCE", "NAME", "PATTERN", "HOST"]);
    for acl in acls {
        table.row([
            acl.principal.clone(),
            acl.permission.to_string(),
            acl.operation.to_string(),
            acl.resource_type.to_string(),
            acl.resource_name.clone(),
            acl.pattern_type.to_string(),
            acl.host.clone(),
        ]);
    }
    table
}
