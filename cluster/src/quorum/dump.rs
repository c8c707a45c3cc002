//! Prints a metadata log, with no need of a running node.

use std::fmt;

use bytes::Bytes;
use ottla_protocol::DirectoryId;
use ottla_storage::disk::Disk;

use super::QuorumError;
use super::log::{self, Contents};
use super::membership::Membership;
use crate::records::{self, Record};
use crate::settings::NodeSettings;

/// A metadata log, which displays as one line a record and without secrets.
pub struct Dump(Contents);

impl Dump {
    /// Takes no lock and writes nothing, so it works beside a running node.
    pub fn read(disk: &dyn Disk, settings: &NodeSettings) -> Result<Self, QuorumError> {
        log::read(disk, &settings.metadata_dir).map(Self)
    }
}

impl fmt::Display for Dump {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Contents { snapshot, hard_state, entries, owner, .. } = &self.0;
        let (last, commit) = (self.0.last_index(), hard_state.commit);
        let last_term = self.0.term_at(last).unwrap_or_default();
        writeln!(f, "Node {}: last entry {last} of term {last_term}, committed up to {commit}", owner.node)?;
        writeln!(f, "Snapshot up to entry {} of term {}", snapshot.index, snapshot.term)?;
        write_contents(f, Some(&snapshot.membership), &snapshot.records)?;
        for entry in entries {
            let doubt = if entry.index > commit { ", not known to be committed" } else { "" };
            writeln!(f, "Entry {} of term {}{doubt}", entry.index, entry.term)?;
            write_contents(f, entry.membership.as_ref(), &entry.records)?;
        }
        Ok(())
    }
}

fn write_contents(
    f: &mut fmt::Formatter<'_>,
    membership: Option<&Membership>,
    records: &Bytes,
) -> fmt::Result {
    for member in membership.iter().flat_map(|membership| &membership.members) {
        let directory = DirectoryId(member.replica.directory.into());
        writeln!(f, "  {:?} {}@{}:{directory}", member.role(), member.node(), member.address())?;
    }
    match records::decode(records.clone()) {
        Ok(records) => {
            records.into_iter().try_for_each(|record| writeln!(f, "  {:?}", without_secrets(record)))
        }
        Err(cause) => writeln!(f, "  Unreadable: {cause}"),
    }
}

/// A token never shows in `Debug`, but a broker's settings can hold passwords.
fn without_secrets(mut record: Record) -> Record {
    if let Record::BrokerSettings(changed) = &mut record {
        changed.settings.values_mut().for_each(|value| "(hidden)".clone_into(value));
    }
    record
}
