//! Kafka's `partition.metadata`, which says to which life of a topic a folder belongs.

use std::path::Path;

use ottla_protocol::TopicId;

use crate::StorageError;
use crate::error::Cause;
use crate::files::{Directory, Folder, Syncing};
use crate::snapshot::{self, Snapshot};

pub(crate) const FILE: &str = "partition.metadata";
const PREFIX: &str = "version: 0\ntopic_id: ";

pub(super) fn write(folder: &Folder) -> Result<(), StorageError> {
    folder.write(FILE, format!("{PREFIX}{}", folder.name.id.topic).as_bytes(), Syncing::Later)?;
    folder.note_new_identity();
    Ok(())
}

fn parse(bytes: &[u8]) -> Option<TopicId> {
    str::from_utf8(bytes).ok()?.strip_prefix(PREFIX)?.trim_end().parse().ok()
}

/// Where the file is lost, the log's snapshot knows the id too.
pub(super) fn find_topic_id(directory: &Directory, folder: &Path) -> Result<Option<TopicId>, StorageError> {
    let read = |file| directory.read(&folder.join(file));
    match read(FILE)?.and_then(|bytes| parse(&bytes)) {
        Some(id) => Ok(Some(id)),
        None => Ok(read(snapshot::CURRENT)?.and_then(|bytes| Snapshot::decode(&bytes)).map(|it| it.id.topic)),
    }
}

/// A topic that is created again must inherit nothing from the one before.
pub(super) fn check_or_restore(folder: &Folder) -> Result<(), StorageError> {
    let expected = folder.name.id.topic;
    if folder.read(FILE)?.and_then(|bytes| parse(&bytes)) == Some(expected) {
        return Ok(());
    }
    match find_topic_id(folder.directory(), &folder.path())? {
        Some(found) if found != expected => {
            Err(Cause::OtherTopic { path: folder.path(), found, expected }.into())
        }
        _ => write(folder),
    }
}
