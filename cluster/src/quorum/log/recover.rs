//! Reading the metadata log's file back, whatever a crash left at its end.

use bytes::Bytes;
use prost::Message;

use super::contents::{Addition, Change, Contents};
use super::{MAGIC, frame};

/// What makes a metadata log unusable.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Damage {
    #[error("it does not begin as Ottla's metadata log does")]
    Foreign,
    #[error("the frame at byte {0} was written safely, and now fails its checksum")]
    Checksum(usize),
    #[error("the frame at byte {0} is of a type that this version of Ottla does not know")]
    UnknownFrame(usize),
    #[error("its indexes and terms contradict each other")]
    Inconsistent,
}

pub(super) struct Recovered {
    pub contents: Contents,
    /// Where the first frame ends.
    pub base_len: usize,
    /// Where the last intact frame ends.
    pub intact_len: usize,
    /// If that frame is a commit, how much it shows to be durable: everything that matters.
    pub synced_len: Option<u64>,
}

pub(super) fn recover(file: &Bytes) -> Result<Recovered, Damage> {
    let mut recovered = read_base(file)?;
    while let Some(frame) = frame::read(file, recovered.intact_len) {
        let change = Addition::decode(frame.body).ok().and_then(|addition| addition.change);
        let change = change.ok_or(Damage::UnknownFrame(recovered.intact_len))?;
        recovered.synced_len = matches!(change, Change::Commit(_)).then_some(frame.synced_len);
        recovered.intact_len = frame.end;
        recovered.contents.apply(change);
    }
    if frame::was_synced(file, recovered.intact_len) {
        return Err(Damage::Checksum(recovered.intact_len));
    }
    if recovered.contents.is_consistent() { Ok(recovered) } else { Err(Damage::Inconsistent) }
}

/// The first frame is synced before the file gets its name, so no crash tears it.
fn read_base(file: &Bytes) -> Result<Recovered, Damage> {
    if !file.starts_with(MAGIC) {
        return Err(Damage::Foreign);
    }
    let frame = frame::read(file, MAGIC.len()).ok_or(Damage::Checksum(MAGIC.len()))?;
    let contents = Contents::decode(frame.body).map_err(|_| Damage::UnknownFrame(MAGIC.len()))?;
    Ok(Recovered { contents, base_len: frame.end, intact_len: frame.end, synced_len: None })
}
