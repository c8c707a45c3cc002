//! Listing, creating and deleting ACLs.

use std::fmt;

use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::{CreateAclsRequest, DeleteAclsRequest, DescribeAclsRequest};
use serde::Serialize;

use crate::{Client, Error, Result};

/// A filter's number for "whatever it is".
const ANY: i8 = 1;
/// A filter's pattern type for "all that apply to this name".
const MATCH: i8 = 2;
/// Well within what one request may change.
const ACLS_AT_ONCE: usize = 1000;

/// An enum with Kafka's numbers, and names for people.
macro_rules! numbered {
    ($type:ident { $($variant:ident = $number:literal $name:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum $type {
            $($variant = $number,)*
        }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }

            fn numbered(number: i8) -> Result<Self> {
                Self::ALL.iter().copied().find(|it| *it as i8 == number).ok_or_else(|| {
                    Error::Invalid(format!(
                        "the cluster has an ACL with {} {number}, which this release does not know. Use Kafka's kafka-acls.sh",
                        stringify!($type)
                    ))
                })
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str(self.name())
            }
        }
    };
}

numbered!(ResourceType {
    Topic = 2 "topic",
    Group = 3 "group",
    Cluster = 4 "cluster",
    TransactionalId = 5 "transactional-id",
    DelegationToken = 6 "delegation-token",
    User = 7 "user",
});

numbered!(PatternType {
    Literal = 3 "literal",
    Prefixed = 4 "prefixed",
});

numbered!(Permission {
    Deny = 2 "deny",
    Allow = 3 "allow",
});

numbered!(Operation {
    All = 2 "all",
    Read = 3 "read",
    Write = 4 "write",
    Create = 5 "create",
    Delete = 6 "delete",
    Alter = 7 "alter",
    Describe = 8 "describe",
    ClusterAction = 9 "cluster-action",
    DescribeConfigs = 10 "describe-configs",
    AlterConfigs = 11 "alter-configs",
    IdempotentWrite = 12 "idempotent-write",
    CreateTokens = 13 "create-tokens",
    DescribeTokens = 14 "describe-tokens",
    TwoPhaseCommit = 15 "two-phase-commit",
});

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Acl {
    pub principal: String,
    pub resource_type: ResourceType,
    pub resource_name: String,
    pub pattern_type: PatternType,
    pub operation: Operation,
    pub permission: Permission,
    pub host: String,
}

/// What is `None` may be anything.
#[derive(Clone, Debug, Default)]
pub struct AclFilter {
    pub principal: Option<String>,
    pub resource_type: Option<ResourceType>,
    pub resource_name: Option<String>,
    pub pattern: PatternFilter,
    pub operation: Option<Operation>,
    pub permission: Option<Permission>,
    pub host: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum PatternFilter {
    /// With just the resource's name.
    #[default]
    Any,
    /// With its name, a prefix of it or `*`.
    Match,
    Only(PatternType),
}

impl Client {
    pub async fn acls(&self, filter: &AclFilter) -> Result<Vec<Acl>> {
        let pattern = match filter.pattern {
            PatternFilter::Any => ANY,
            PatternFilter::Match => MATCH,
            PatternFilter::Only(pattern) => pattern as i8,
        };
        let request = DescribeAclsRequest::default()
            .with_principal_filter(filter.principal.clone().map(Into::into))
            .with_resource_type_filter(filter.resource_type.map_or(ANY, |it| it as i8))
            .with_resource_name_filter(filter.resource_name.clone().map(Into::into))
            .with_pattern_type_filter(pattern)
            .with_operation(filter.operation.map_or(ANY, |it| it as i8))
            .with_permission_type(filter.permission.map_or(ANY, |it| it as i8))
            .with_host_filter(filter.host.clone().map(Into::into));
        let response = self.retrying(|| self.send_any(&request)).await?;
        Error::check(response.error_code, response.error_message.as_ref(), "the list of ACLs")?;
        let described = response.resources.iter().flat_map(|on| on.acls.iter().map(move |acl| (on, acl)));
        let acls = described.map(|(resource, acl)| {
            Ok(Acl {
                principal: acl.principal.to_string(),
                resource_type: ResourceType::numbered(resource.resource_type)?,
                resource_name: resource.resource_name.to_string(),
                pattern_type: PatternType::numbered(resource.pattern_type)?,
                operation: Operation::numbered(acl.operation)?,
                permission: Permission::numbered(acl.permission_type)?,
                host: acl.host.to_string(),
            })
        });
        acls.collect()
    }

    /// One that exists already is no error.
    pub async fn create_acls(&self, acls: &[Acl]) -> Result<()> {
        for acls in acls.chunks(ACLS_AT_ONCE) {
            let request = CreateAclsRequest::default().with_creations(acls.iter().map(creation).collect());
            let create = || async {
                let results = self.send_any(&request).await?.results;
                results.iter().try_for_each(|it| {
                    Error::check(it.error_code, it.error_message.as_ref(), "the list of ACLs")
                })
            };
            self.retrying(create).await?;
        }
        Ok(())
    }

    /// Just these. One that is gone already is no error.
    pub async fn delete_acls(&self, acls: &[Acl]) -> Result<()> {
        for acls in acls.chunks(ACLS_AT_ONCE) {
            let request = DeleteAclsRequest::default().with_filters(acls.iter().map(exactly).collect());
            let delete = || async {
                for result in self.send_any(&request).await?.filter_results {
                    Error::check(result.error_code, result.error_message.as_ref(), "the list of ACLs")?;
                    for acl in result.matching_acls {
                        Error::check(acl.error_code, acl.error_message.as_ref(), "the list of ACLs")?;
                    }
                }
                Ok(())
            };
            self.retrying(delete).await?;
        }
        Ok(())
    }
}

fn creation(acl: &Acl) -> AclCreation {
    AclCreation::default()
        .with_principal(acl.principal.clone().into())
        .with_resource_type(acl.resource_type as i8)
        .with_resource_name(acl.resource_name.clone().into())
        .with_resource_pattern_type(acl.pattern_type as i8)
        .with_operation(acl.operation as i8)
        .with_permission_type(acl.permission as i8)
        .with_host(acl.host.clone().into())
}

fn exactly(acl: &Acl) -> DeleteAclsFilter {
    DeleteAclsFilter::default()
        .with_principal_filter(Some(acl.principal.clone().into()))
        .with_resource_type_filter(acl.resource_type as i8)
        .with_resource_name_filter(Some(acl.resource_name.clone().into()))
        .with_pattern_type_filter(acl.pattern_type as i8)
        .with_operation(acl.operation as i8)
        .with_permission_type(acl.permission as i8)
        .with_host_filter(Some(acl.host.clone().into()))
}
