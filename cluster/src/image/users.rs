//! The users who log in by SCRAM.

use std::fmt;
use std::sync::Arc;

use prost::Message;

use super::Image;
use crate::records::Record;

/// What is kept of a user's password for one mechanism. It is enough to guess against, and so is never printed.
#[derive(Clone, PartialEq, Eq, Message)]
#[prost(skip_debug)]
pub struct ScramCredential {
    #[prost(message, required, tag = "1")]
    pub user: ScramUser,
    #[prost(bytes = "vec", tag = "2")]
    pub salt: Vec<u8>,
    #[prost(uint32, tag = "3")]
    pub iterations: u32,
    #[prost(bytes = "vec", tag = "4")]
    pub stored_key: Vec<u8>,
    #[prost(bytes = "vec", tag = "5")]
    pub server_key: Vec<u8>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Message)]
pub struct ScramUser {
    #[prost(string, tag = "1")]
    pub name: String,
    /// As the protocol numbers it.
    #[prost(int32, tag = "2")]
    pub mechanism: i32,
}

impl fmt::Debug for ScramCredential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} with {} iterations", self.user, self.iterations)
    }
}

impl Image {
    pub fn scram_credential(&self, user: &ScramUser) -> Option<&ScramCredential> {
        self.scram_credentials.get(user).map(Arc::as_ref)
    }

    /// By name, and then by mechanism.
    pub fn scram_credentials(&self) -> impl Iterator<Item = &ScramCredential> {
        self.scram_credentials.values().map(Arc::as_ref)
    }

    pub(super) fn set_scram_credential(&mut self, credential: &ScramCredential) {
        self.scram_credentials.insert(credential.user.clone(), Arc::new(credential.clone()));
    }

    pub(super) fn scram_records(&self) -> impl Iterator<Item = Record> {
        self.scram_credentials().cloned().map(Record::ScramCredential)
    }

    pub(crate) fn scram_credential_count(&self) -> usize {
        self.scram_credentials.len()
    }
}
