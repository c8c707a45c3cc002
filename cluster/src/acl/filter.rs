//! How DescribeAcls and DeleteAcls choose ACLs.

use std::sync::Arc;

use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;

use super::fields::from_code;
use super::{Acl, AclError, Acls, Effect, Operation, Pattern, ResourceType};

const ANY: i8 = 1;
/// The pattern type that asks for all the ACLs that apply to a resource.
const MATCH: i8 = 2;

/// A field that is `None` matches everything.
pub struct Filter<'a> {
    resource_type: Option<ResourceType>,
    pattern: Option<Pattern>,
    name: Option<&'a str>,
    /// Whether `name` is a resource's, and not an ACL's.
    names_a_resource: bool,
    principal: Option<&'a str>,
    host: Option<&'a str>,
    operation: Option<Operation>,
    effect: Option<Effect>,
}

impl<'a> TryFrom<&'a DeleteAclsFilter> for Filter<'a> {
    type Error = AclError;

    fn try_from(filter: &'a DeleteAclsFilter) -> Result<Self, AclError> {
        let names_a_resource = filter.pattern_type_filter == MATCH;
        Ok(Self {
            resource_type: unless_any("resource type", filter.resource_type_filter)?,
            pattern: if names_a_resource {
                None
            } else {
                unless_any("pattern type", filter.pattern_type_filter)?
            },
            name: filter.resource_name_filter.as_deref(),
            names_a_resource,
            principal: filter.principal_filter.as_deref(),
            host: filter.host_filter.as_deref(),
            operation: unless_any("operation", filter.operation)?,
            effect: unless_any("permission type", filter.permission_type)?,
        })
    }
}

fn unless_any<T: TryFrom<i32>>(what: &'static str, code: i8) -> Result<Option<T>, AclError> {
    (code != ANY).then(|| from_code(what, code.into())).transpose()
}

impl<'a> Filter<'a> {
    /// The ACLs that fit its name. Those of one pattern come together.
    pub fn candidates(&self, acls: &'a Acls) -> Box<dyn Iterator<Item = &'a Arc<Acl>> + 'a> {
        let kinds = ResourceType::ALL.into_iter();
        match self.name {
            None => Box::new(acls.iter()),
            Some(name) if self.names_a_resource => {
                Box::new(kinds.flat_map(move |kind| acls.matching(kind, name)).flatten())
            }
            Some(name) => {
                let sections = kinds.flat_map(|kind| [(kind, Pattern::Literal), (kind, Pattern::Prefixed)]);
                Box::new(
                    sections.filter_map(move |(kind, pattern)| acls.named(kind, pattern, name)).flatten(),
                )
            }
        }
    }

    /// Whether one of its candidates fits the rest of it.
    pub fn accepts(&self, acl: &Acl) -> bool {
        self.resource_type.is_none_or(|kind| kind == acl.resource_type)
            && self.pattern.is_none_or(|pattern| pattern == acl.pattern)
            && self.principal.is_none_or(|principal| principal == &*acl.principal)
            && self.host.is_none_or(|host| host == &*acl.host)
            && self.operation.is_none_or(|operation| operation == acl.operation)
            && self.effect.is_none_or(|effect| effect == acl.effect)
    }
}
