//! Sets and removes the passwords of SCRAM users.

use std::time::Instant;

use kafka_protocol::ResponseError;
use prost::Message;

use super::Controller;
use super::command::Decide;
use super::refusal::{Refusal, code_and_message};
use crate::image::{ScramCredential, ScramUser};
use crate::records::Record;

/// Every node keeps them all in memory, at about 300 bytes each.
const MAX_CREDENTIALS: usize = 100_000;

/// The changes of an AlterUserScramCredentials request that its broker found in order, each for another user. The
/// broker has derived the keys, so that nothing that a client could log in with travels between nodes.
#[derive(Clone, PartialEq, Message)]
pub struct AlterUsers {
    #[prost(message, repeated, tag = "1")]
    pub removed: Vec<ScramUser>,
    #[prost(message, repeated, tag = "2")]
    pub set: Vec<ScramCredential>,
}

#[derive(Clone, PartialEq, Message)]
pub struct AlteredUsers {
    #[prost(message, repeated, tag = "1")]
    pub outcomes: Vec<UserOutcome>,
}

#[derive(Clone, PartialEq, Message)]
pub struct UserOutcome {
    #[prost(string, tag = "1")]
    pub name: String,
    #[prost(int32, tag = "2")]
    pub error_code: i32,
    #[prost(string, optional, tag = "3")]
    pub error_message: Option<String>,
}

impl Decide for AlterUsers {
    fn decide(&self, controller: &mut Controller, _: Instant) -> AlteredUsers {
        let outcome = |user: &ScramUser, outcome| {
            let (code, message) = code_and_message(outcome);
            let error_message = message.map(|message| message.to_string());
            UserOutcome { name: user.name.clone(), error_code: code.into(), error_message }
        };
        let mut outcomes: Vec<_> =
            self.removed.iter().map(|it| outcome(it, controller.remove_user(it))).collect();
        outcomes.extend(self.set.iter().map(|it| outcome(&it.user, controller.set_user(it))));
        AlteredUsers { outcomes }
    }
}

impl Controller {
    fn remove_user(&mut self, user: &ScramUser) -> Result<(), Refusal> {
        if self.image.scram_credential(user).is_none() {
            let message = "The user has no password for this mechanism.";
            return Err(Refusal::new(ResponseError::ResourceNotFound, message));
        }
        self.try_record(Record::RemovedScramCredential(user.clone()))
    }

    fn set_user(&mut self, credential: &ScramCredential) -> Result<(), Refusal> {
        let is_new = self.image.scram_credential(&credential.user).is_none();
        if is_new && self.image.scram_credential_count() >= MAX_CREDENTIALS {
            let message =
                format!("A cluster holds at most {MAX_CREDENTIALS} SCRAM passwords. Delete some first.");
            return Err(Refusal::new(ResponseError::PolicyViolation, message));
        }
        self.try_record(Record::ScramCredential(credential.clone()))
    }
}
