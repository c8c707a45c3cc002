//! The decision whether a principal may do something.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::sync::Arc;

use super::{Acl, Acls, EVERY_USER, Effect, Operation, Pattern, Principal, Resource};

/// Ends a name that no literal ACL has, and so stands for the many names that a prefix has.
const UNLISTED: &str = "\0";

/// What a node's own settings add to the cluster's ACLs.
#[derive(Clone, Debug, Default)]
pub struct Authorizer {
    pub(crate) super_users: BTreeSet<String>,
    /// Whether a resource that no ACL matches is open to everyone.
    pub(crate) allows_without_acls: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Asker<'a> {
    pub principal: &'a Principal,
    pub address: IpAddr,
}

impl Authorizer {
    pub fn is_super_user(&self, principal: &Principal) -> bool {
        self.super_users.contains(principal.as_str())
    }

    pub fn allows(
        &self,
        acls: &Acls,
        asker: Asker<'_>,
        operation: Operation,
        resource: Resource<'_>,
    ) -> bool {
        if self.is_super_user(asker.principal) {
            return true;
        }
        let (mut has_acls, mut is_allowed) = (false, false);
        for list in acls.matching(resource.kind(), resource.name()) {
            has_acls = true;
            for acl in asker.acls_in(list).filter(|acl| acl.covers_operation(operation)) {
                match acl.effect {
                    Effect::Deny => return false,
                    Effect::Allow => is_allowed = true,
                }
            }
        }
        if has_acls { is_allowed } else { self.allows_without_acls }
    }

    /// Whether there could be a topic that it may write to, which is enough to get a producer id.
    pub fn allows_some_write(&self, acls: &Acls, asker: Asker<'_>) -> bool {
        let may_write = |name: &str| self.allows(acls, asker, Operation::Write, Resource::Topic(name));
        let own = asker.names().into_iter().flat_map(|principal| acls.on_writing_by(principal));
        may_write(UNLISTED)
            || own.filter(|acl| acl.effect == Effect::Allow).any(|acl| match acl.pattern {
                Pattern::Literal => may_write(&acl.name),
                Pattern::Prefixed => may_write(&[&acl.name, UNLISTED].concat()),
            })
    }
}

impl<'a> Asker<'a> {
    fn names(self) -> [&'a str; 2] {
        [self.principal.as_str(), EVERY_USER]
    }

    /// Those of one pattern's ACLs that are about it.
    fn acls_in(self, list: &'a [Arc<Acl>]) -> impl Iterator<Item = &'a Arc<Acl>> {
        let named = self.names().into_iter().flat_map(|principal| {
            let first = list.partition_point(|acl| &*acl.principal < principal);
            list[first..].iter().take_while(move |acl| &*acl.principal == principal)
        });
        named.filter(move |acl| acl.covers_address(self.address.to_canonical()))
    }
}
