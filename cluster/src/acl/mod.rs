//! Who may do what: ACLs, with the meaning that Kafka's `StandardAuthorizer` gives them.

mod authorizer;
mod fields;
mod filter;
mod index;
mod principal;
mod resource;
#[cfg(test)]
mod tests;

use std::net::IpAddr;

pub use self::authorizer::{Asker, Authorizer};
pub use self::fields::{AclError, AclFields};
pub use self::filter::Filter;
pub use self::index::Acls;
pub use self::principal::Principal;
pub use self::resource::{Operation, Resource, ResourceType};

/// As a literal name it stands for every resource, and as a host for every address.
const WILDCARD: &str = "*";
const EVERY_USER: &str = "User:*";

/// One rule. The order of the fields is that of the index.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Acl {
    pub resource_type: ResourceType,
    pub pattern: Pattern,
    pub name: Box<str>,
    pub principal: Box<str>,
    pub host: Box<str>,
    pub operation: Operation,
    pub effect: Effect,
    /// `host`, if that is an address.
    address: Option<IpAddr>,
}

/// How an ACL's name is compared with a resource's. The numbers are Kafka's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, prost::Enumeration)]
pub enum Pattern {
    Literal = 3,
    Prefixed = 4,
}

/// Kafka's permission type, with its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, prost::Enumeration)]
pub enum Effect {
    Deny = 2,
    Allow = 3,
}

impl Acl {
    fn covers_address(&self, address: IpAddr) -> bool {
        &*self.host == WILDCARD || self.address == Some(address)
    }

    /// What is allowed to act may also look, but a denial is of its own operation alone.
    fn covers_operation(&self, asked: Operation) -> bool {
        use Operation::*;
        match (self.effect, self.operation, asked) {
            (_, All, _) => true,
            (Effect::Allow, Read | Write | Delete | Alter, Describe) => true,
            (Effect::Allow, AlterConfigs, DescribeConfigs) => true,
            (_, own, asked) => own == asked,
        }
    }
}
