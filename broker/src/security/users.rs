//! SCRAM users, between the mechanism and the metadata that stores them.

use ottla_cluster::image::{ScramCredential, ScramUser};
use ottla_security::sasl::scram::{self, Credential, Hash};

use crate::node::Node;

/// From what this node knows to be committed, which before the first election is what it was formatted with. So
/// controllers can log in to each other by SCRAM. One that has missed a change copies it by a login of its own.
pub(crate) fn scram_user(node: &Node, name: &str, hash: Hash) -> Option<Credential> {
    let user = ScramUser { name: name.to_owned(), mechanism: hash.number().into() };
    let stored = node.controller.committed().scram_credential(&user)?.clone();
    let ScramCredential { salt, iterations, stored_key, server_key, .. } = stored;
    Some(Credential { hash, salt, iterations, stored_key, server_key })
}

pub(crate) fn credential_for_metadata(name: String, credential: Credential) -> ScramCredential {
    let Credential { hash, salt, iterations, stored_key, server_key } = credential;
    let user = ScramUser { name, mechanism: hash.number().into() };
    ScramCredential { user, salt, iterations, stored_key, server_key }
}

/// A user as `format --add-scram` takes one, or the remedy.
pub fn first_user(argument: &str) -> Result<ScramCredential, &'static str> {
    scram::parse_user(argument).map(|(name, credential)| credential_for_metadata(name, credential))
}
