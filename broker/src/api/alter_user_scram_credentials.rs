//! AlterUserScramCredentials: checks each user's change and derives its keys, and has the controller record it.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError::{self, *};
use kafka_protocol::messages::alter_user_scram_credentials_request::ScramCredentialUpsertion;
use kafka_protocol::messages::alter_user_scram_credentials_response::AlterUserScramCredentialsResult;
use kafka_protocol::messages::{AlterUserScramCredentialsRequest, AlterUserScramCredentialsResponse};
use kafka_protocol::protocol::StrBytes;
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::commands::AlterUsers;
use ottla_cluster::image::{ScramCredential, ScramUser};
use ottla_security::sasl::Mechanism;
use ottla_security::sasl::scram::{Credential, Hash, ITERATIONS};

use super::{Answer, Call};
use crate::network::Hangup;
use crate::security::credential_for_metadata;

/// Deriving this many users' keys takes a network thread a few milliseconds.
const MAX_CHANGES: usize = 2000;
/// For a name, a salt and a salted password each.
const MAX_FIELD_BYTES: usize = 1024;

type Fault = (ResponseError, &'static str);

enum Change {
    Remove(Hash),
    Set(Hash, ScramCredential),
}

impl Answer for AlterUserScramCredentialsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<AlterUserScramCredentialsResponse, Hangup> {
        let of_all = match call.authorize(Operation::Alter, Resource::Cluster) {
            Err(denial) => Err((denial, "Alter is not allowed.")),
            Ok(()) if self.deletions.len() + self.upsertions.len() > MAX_CHANGES => {
                Err((PolicyViolation, "One request may change at most 2000 passwords. Send smaller ones."))
            }
            Ok(()) => Ok(()),
        };
        let removals = self.deletions.iter().map(|it| {
            (it.name.as_str(), of_all.and_then(|()| hash_for(&it.name, it.mechanism)).map(Change::Remove))
        });
        let settings =
            self.upsertions.iter().map(|it| (it.name.as_str(), of_all.and_then(|()| upsertion(it))));
        let mut changes = BTreeMap::new();
        for (name, change) in removals.chain(settings) {
            let repeated = Err((DuplicateResource, "The request changes the user more than once."));
            changes
                .entry(name)
                .and_modify(|it: &mut Result<_, _>| {
                    if it.is_ok() {
                        *it = repeated
                    }
                })
                .or_insert(change);
        }
        Ok(AlterUserScramCredentialsResponse::default().with_results(carry_out(call, changes).await))
    }
}

fn hash_for(name: &str, mechanism: i8) -> Result<Hash, Fault> {
    if !(1..=MAX_FIELD_BYTES).contains(&name.len()) {
        return Err((UnacceptableCredential, "A user's name has 1 to 1024 bytes."));
    }
    Hash::numbered(mechanism).ok_or((UnsupportedSaslMechanism, "Use SCRAM-SHA-256 or SCRAM-SHA-512."))
}

fn upsertion(asked: &ScramCredentialUpsertion) -> Result<Change, Fault> {
    let hash = hash_for(&asked.name, asked.mechanism)?;
    let iterations = u32::try_from(asked.iterations).ok().filter(|count| ITERATIONS.contains(count));
    let iterations = iterations.ok_or((UnacceptableCredential, "Use 4096 to 16384 iterations."))?;
    if ![&asked.salt, &asked.salted_password].iter().all(|it| (1..=MAX_FIELD_BYTES).contains(&it.len())) {
        return Err((UnacceptableCredential, "A salt and a salted password have 1 to 1024 bytes."));
    }
    let credential = Credential::of_salted(hash, &asked.salted_password, asked.salt.to_vec(), iterations);
    Ok(Change::Set(hash, credential_for_metadata(asked.name.to_string(), credential)))
}

async fn carry_out(
    call: &Call<'_>,
    changes: BTreeMap<&str, Result<Change, Fault>>,
) -> Vec<AlterUserScramCredentialsResult> {
    let mut command = AlterUsers::default();
    for (&name, change) in &changes {
        match change {
            Ok(Change::Remove(hash)) => {
                command.removed.push(ScramUser { name: name.to_owned(), mechanism: hash.number().into() });
            }
            Ok(Change::Set(_, credential)) => command.set.push(credential.clone()),
            Err(_) => {}
        }
    }
    let decided = if changes.values().any(Result::is_ok) { call.node.decide(command).await } else { None };
    let outcomes = decided.into_iter().flat_map(|decided| decided.outcomes);
    let mut outcomes: BTreeMap<_, _> =
        outcomes.map(|it| (it.name, (it.error_code, it.error_message))).collect();
    let result = |(name, change): (&str, Result<Change, Fault>)| {
        let (code, message) = match (change, outcomes.remove(name)) {
            (Err((error, message)), _) => (error.code(), Some(message.to_owned())),
            (Ok(_), None) => (RequestTimedOut.code(), Some("No controller answered in time.".to_owned())),
            (Ok(change), Some((0, _))) => {
                audit(call, name, &change);
                (0, None)
            }
            (Ok(_), Some((code, message))) => (code.try_into().unwrap_or(UnknownServerError.code()), message),
        };
        AlterUserScramCredentialsResult::default()
            .with_user(name.to_owned().into())
            .with_error_code(code)
            .with_error_message(message.map(StrBytes::from))
    };
    changes.into_iter().map(result).collect()
}

fn audit(call: &Call<'_>, name: &str, change: &Change) {
    let (verb, mechanism) = match *change {
        Change::Remove(hash) => ("removed", Mechanism::Scram(hash)),
        Change::Set(hash, _) => ("set", Mechanism::Scram(hash)),
    };
    call.audit_change(Resource::Cluster, format_args!("{verb} the {mechanism} password of User:{name}"));
}
