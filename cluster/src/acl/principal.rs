//! The name under which a connection acts.

use std::fmt;
use std::sync::{Arc, LazyLock};

const USER: &str = "User:";

/// A user, in the form that ACLs and `super.users` have: `User:alice`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Principal(Arc<str>);

impl Principal {
    pub fn user(name: &str) -> Self {
        Self([USER, name].concat().into())
    }

    /// That of a connection with neither a login nor a certificate.
    pub fn anonymous() -> &'static Self {
        static ANONYMOUS: LazyLock<Principal> = LazyLock::new(|| Principal::user("ANONYMOUS"));
        &ANONYMOUS
    }

    pub fn name(&self) -> &str {
        &self.0[USER.len()..]
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Principal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
