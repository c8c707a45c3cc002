//! Reads the authorizer's settings.

use super::error::{Excerpt, SettingsError};
use super::given::Given;
use super::table::access::*;
use crate::acl::Authorizer;

pub(super) fn authorizer(given: &Given) -> Result<Option<Authorizer>, SettingsError> {
    if given.get(&AUTHORIZER_CLASS_NAME).is_none_or(str::is_empty) {
        return Ok(None);
    }
    // Commas are taken: they are part of a certificate's name.
    let listed = given.get(&SUPER_USERS).unwrap_or_default().split(';').map(str::trim);
    let super_users = listed.filter(|user| !user.is_empty());
    if let Some(untyped) = super_users.clone().find(|user| !user.contains(':')) {
        let problem = format!("{} is not a principal. Write User:alice;User:bob", Excerpt::of(untyped));
        return Err(given.unusable(&SUPER_USERS, problem));
    }
    let allows_without_acls = given.get(&ALLOW_EVERYONE_IF_NO_ACL_FOUND);
    Ok(Some(Authorizer {
        super_users: super_users.map(str::to_owned).collect(),
        allows_without_acls: allows_without_acls.is_some_and(|flag| flag.eq_ignore_ascii_case("true")),
    }))
}
