//! `ConsumerGroupMemberMetadataValue` and `ShareGroupMemberMetadataValue`: what a member says of itself.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;

use super::Kind;
use crate::records::RecordError;
use crate::records::fields::{Reader, Writer};

/// A share consumer has only its rack, its client and its topics.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct MemberDetails {
    /// Makes the member static: a client that restarts under this name takes its place.
    pub instance_id: Option<String>,
    pub rack: Option<String>,
    pub client_id: String,
    pub client_host: String,
    /// Shared, since every heartbeat copies the details to see whether it changes them.
    pub topics: Arc<BTreeSet<String>>,
    /// Never empty.
    pub pattern: Option<String>,
    pub rebalance_timeout: Duration,
    pub assignor: Option<String>,
    /// For a member that speaks JoinGroup and SyncGroup.
    pub classic: Option<ClassicDetails>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ClassicDetails {
    pub session_timeout: Duration,
    /// Names and metadata, by preference.
    pub protocols: Vec<(String, Bytes)>,
}

impl MemberDetails {
    pub(super) fn read(kind: Kind, value: &mut Reader) -> Result<Self, RecordError> {
        let common = Self {
            instance_id: if kind == Kind::Consumer { value.optional_text()? } else { None },
            rack: value.optional_text()?,
            client_id: value.compact_string()?.to_owned(),
            client_host: value.compact_string()?.to_owned(),
            topics: value.names()?.into(),
            ..Self::default()
        };
        if kind == Kind::Share {
            return Ok(common);
        }
        Ok(Self {
            pattern: value.optional_text()?.filter(|pattern| !pattern.is_empty()),
            rebalance_timeout: value.millis()?,
            assignor: value.optional_text()?,
            classic: value.first_tag()?.map_or(Ok(None), ClassicDetails::read)?,
            ..common
        })
    }

    pub(super) fn write(&self, kind: Kind, out: Writer) -> Writer {
        let common = |out: Writer| {
            out.optional_text(self.rack.as_deref())
                .compact_string(&self.client_id)
                .compact_string(&self.client_host)
                .names(&self.topics)
        };
        if kind == Kind::Share {
            return common(out).no_tags();
        }
        common(out.optional_text(self.instance_id.as_deref()))
            .compact_string(self.pattern.as_deref().unwrap_or_default())
            .millis(self.rebalance_timeout)
            .optional_text(self.assignor.as_deref())
            .first_tag(ClassicDetails::write(self.classic.as_ref()))
    }
}

/// The field starts with whether it is present. Kafka takes a missing tag for a classic member.
impl ClassicDetails {
    fn read(mut field: Reader) -> Result<Option<Self>, RecordError> {
        if field.varint()? == 0 {
            return Ok(None);
        }
        let session_timeout = field.millis()?;
        let protocols = field.list(|protocol| {
            let offer =
                (protocol.compact_string()?.to_owned(), Bytes::copy_from_slice(protocol.compact_bytes()?));
            protocol.first_tag().map(|_| offer)
        })?;
        Ok(Some(Self { session_timeout, protocols }))
    }

    fn write(classic: Option<&Self>) -> Writer {
        let out = Writer::default().varint(classic.is_some().into());
        let Some(classic) = classic else { return out };
        out.millis(classic.session_timeout)
            .list(&classic.protocols, |out, (name, metadata)| {
                out.compact_string(name).compact_bytes(metadata).no_tags()
            })
            .no_tags()
    }
}
