//! The numbers and ids of Kafka's protocol, each as its own type.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use uuid::Uuid;

macro_rules! number {
    ($(#[$doc:meta])* $name:ident($inner:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub $inner);

        impl $name {
            /// How the protocol says "unknown" or "absent".
            pub const NONE: Self = Self(-1);
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

number! {
    /// A record's place in its partition.
    Offset(i64)
}
number! {
    /// Counts a partition's changes of leader.
    LeaderEpoch(i32)
}
number! {
    /// A broker's or controller's `node.id`.
    NodeId(i32)
}
number! {
    /// Names an idempotent producer.
    ProducerId(i64)
}

impl Add<i64> for Offset {
    type Output = Offset;

    fn add(self, records: i64) -> Offset {
        Offset(self.0.saturating_add(records))
    }
}

impl Sub for Offset {
    type Output = i64;

    fn sub(self, earlier: Offset) -> i64 {
        self.0.saturating_sub(earlier.0)
    }
}

/// Text that is not an id in Kafka's notation.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not an id of 22 URL-safe base64 characters; `ottla storage random-uuid` makes one")]
pub struct IdError(String);

macro_rules! unique_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub Uuid);

        impl $name {
            /// Draws an id that is neither reserved nor, with a leading dash, mistaken for a flag.
            pub fn random(mut bits: impl FnMut() -> u128) -> Self {
                loop {
                    let id = Self(uuid::Builder::from_random_bytes(bits().to_be_bytes()).into_uuid());
                    if !id.to_string().starts_with('-') {
                        return id;
                    }
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&URL_SAFE_NO_PAD.encode(self.0.as_bytes()))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                fmt::Display::fmt(self, f)
            }
        }

        impl FromStr for $name {
            type Err = IdError;

            fn from_str(text: &str) -> Result<Self, IdError> {
                let bytes = URL_SAFE_NO_PAD.decode(text).ok();
                let uuid = bytes.and_then(|bytes| Uuid::from_slice(&bytes).ok());
                uuid.map(Self).ok_or_else(|| IdError(text.to_owned()))
            }
        }
    };
}

unique_id! {
    /// Names one life of a topic: a topic that is deleted and created again gets a new id.
    TopicId
}
unique_id! {
    /// Names one formatting of a log directory.
    DirectoryId
}

/// One partition of one life of a topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartitionId {
    pub topic: TopicId,
    pub index: i32,
}
