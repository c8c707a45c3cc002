//! The flags that name ACLs. They mean every combination of their values.

use std::collections::BTreeSet;
use std::net::IpAddr;

use clap::builder::{NonEmptyStringValueParser, PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use ottla_client::{Acl, AclFilter, Operation, PatternFilter, PatternType, Permission, ResourceType};

use crate::error::Error;

const CLUSTER_NAME: &str = "kafka-cluster";

#[derive(Args)]
pub(super) struct Selection {
    /// Who is allowed, as in User:alice or alice. User:* is everybody
    #[arg(long, value_name = "PRINCIPAL", value_parser = NonEmptyStringValueParser::new().map(with_type))]
    allow_principal: Vec<String>,
    /// Who is denied, whatever other ACLs allow
    #[arg(long, value_name = "PRINCIPAL", value_parser = NonEmptyStringValueParser::new().map(with_type))]
    deny_principal: Vec<String>,
    /// The IP address that they connect from. A new ACL is for all without it
    #[arg(long, value_name = "ADDRESS")]
    host: Vec<String>,
    /// A topic, or * for all
    #[arg(long)]
    topic: Vec<String>,
    /// A group, or * for all
    #[arg(long)]
    group: Vec<String>,
    /// A transactional id, or * for all
    #[arg(long, value_name = "ID")]
    transactional_id: Vec<String>,
    /// The cluster itself
    #[arg(long)]
    cluster: bool,
    /// How the names are meant. A new ACL is literal without it
    #[arg(long, value_enum, value_name = "TYPE", ignore_case = true)]
    resource_pattern_type: Option<Pattern>,
    /// What they may or may not do. Separate several by commas
    #[arg(long, value_delimiter = ',', ignore_case = true, value_parser = operations())]
    operation: Vec<Operation>,
}

#[derive(Args)]
pub(super) struct Roles {
    /// What a producer needs: write, describe and create on the topics, and write and describe on the transactional ids
    #[arg(long, requires = "topic", conflicts_with = "deny_principal")]
    producer: bool,
    /// What a consumer needs: read and describe on the topics, and read on the groups
    #[arg(long, requires = "topic", requires = "group", conflicts_with = "deny_principal")]
    consumer: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Pattern {
    /// The whole name
    Literal,
    /// Every name that begins so
    Prefixed,
    /// To list or delete: all ACLs that apply to the name, by a prefix or * too
    Match,
}

fn with_type(principal: String) -> String {
    if principal.contains(':') { principal } else { format!("User:{principal}") }
}

fn operations() -> impl TypedValueParser<Value = Operation> {
    PossibleValuesParser::new(Operation::ALL.iter().map(|it| it.name())).try_map(|name| {
        Operation::ALL
            .iter()
            .copied()
            .find(|it| it.name().eq_ignore_ascii_case(&name))
            .ok_or("no such operation")
    })
}

impl Selection {
    pub(super) fn is_everything(&self) -> bool {
        self.principals().is_empty() && self.resources().is_empty()
    }

    pub(super) fn filters(&self) -> Vec<AclFilter> {
        let pattern = match self.resource_pattern_type {
            None => PatternFilter::Any,
            Some(Pattern::Literal) => PatternFilter::Only(PatternType::Literal),
            Some(Pattern::Prefixed) => PatternFilter::Only(PatternType::Prefixed),
            Some(Pattern::Match) => PatternFilter::Match,
        };
        let mut filters = vec![AclFilter { pattern, ..AclFilter::default() }];
        narrow(&mut filters, &self.principals(), |filter, &(permission, principal)| {
            (filter.permission, filter.principal) = (Some(permission), Some(principal.to_owned()));
        });
        narrow(&mut filters, &self.resources(), |filter, &(resource_type, name)| {
            (filter.resource_type, filter.resource_name) = (Some(resource_type), Some(name.to_owned()));
        });
        narrow(&mut filters, &self.operation, |filter, &operation| filter.operation = Some(operation));
        narrow(&mut filters, &self.host, |filter, host| filter.host = Some(host.clone()));
        filters
    }

    pub(super) fn acls(&self, roles: &Roles) -> Result<Vec<Acl>, Error> {
        let (principals, hosts) = (self.principals(), self.hosts()?);
        if principals.is_empty() {
            return Err(usage("say whom the ACLs are for, with --allow-principal or --deny-principal"));
        }
        let mut acls = BTreeSet::new();
        for (resource_type, name, pattern_type, operation) in self.rights(roles)? {
            for (&(permission, principal), host) in
                principals.iter().flat_map(|it| hosts.iter().map(move |host| (it, host)))
            {
                let (principal, resource_name, host) = (principal.to_owned(), name.to_owned(), host.clone());
                acls.insert(Acl {
                    principal,
                    resource_type,
                    resource_name,
                    pattern_type,
                    operation,
                    permission,
                    host,
                });
            }
        }
        Ok(Vec::from_iter(acls))
    }

    fn rights(&self, roles: &Roles) -> Result<Vec<(ResourceType, &str, PatternType, Operation)>, Error> {
        let mut rights = Vec::new();
        for (resource_type, name) in self.resources() {
            let pattern_type = match self.resource_pattern_type {
                Some(Pattern::Match) => {
                    return Err(usage("a new ACL is literal or prefixed. match is for finding ACLs"));
                }
                Some(Pattern::Prefixed) if resource_type != ResourceType::Cluster => PatternType::Prefixed,
                _ => PatternType::Literal,
            };
            let operations = self.operation.iter().copied().chain(roles.operations_on(resource_type));
            let before = rights.len();
            rights.extend(operations.map(|operation| (resource_type, name, pattern_type, operation)));
            if rights.len() == before {
                return Err(usage(&format!(
                    "say what may be done with {resource_type} {name:?}, as in --operation read,write"
                )));
            }
        }
        if rights.is_empty() {
            return Err(usage("name a resource, with --topic, --group, --transactional-id or --cluster"));
        }
        Ok(rights)
    }

    /// Brokers compare addresses, so an ACL with a host's name would silently apply to nobody.
    fn hosts(&self) -> Result<Vec<String>, Error> {
        match self.host.iter().find(|host| *host != "*" && host.parse::<IpAddr>().is_err()) {
            Some(name) => {
                Err(usage(&format!("--host {name:?} would match no connection. Give an IP address")))
            }
            None if self.host.is_empty() => Ok(vec!["*".to_owned()]),
            None => Ok(self.host.clone()),
        }
    }

    fn principals(&self) -> Vec<(Permission, &str)> {
        tagged(Permission::Allow, &self.allow_principal)
            .chain(tagged(Permission::Deny, &self.deny_principal))
            .collect()
    }

    fn resources(&self) -> Vec<(ResourceType, &str)> {
        tagged(ResourceType::Topic, &self.topic)
            .chain(tagged(ResourceType::Group, &self.group))
            .chain(tagged(ResourceType::TransactionalId, &self.transactional_id))
            .chain(self.cluster.then_some((ResourceType::Cluster, CLUSTER_NAME)))
            .collect()
    }
}

impl Roles {
    /// Those that `kafka-acls` gives for the same flags.
    fn operations_on(&self, resource_type: ResourceType) -> impl Iterator<Item = Operation> {
        use Operation::{Create, Describe, Read, Write};
        let (producer, consumer): (&[_], &[_]) = match resource_type {
            ResourceType::Topic => (&[Write, Describe, Create], &[Read, Describe]),
            ResourceType::Group => (&[], &[Read]),
            ResourceType::TransactionalId => (&[Write, Describe], &[]),
            _ => (&[], &[]),
        };
        let roles = [(self.producer, producer), (self.consumer, consumer)];
        roles.into_iter().filter(|&(is_wanted, _)| is_wanted).flat_map(|(_, operations)| operations).copied()
    }
}

/// Replaces each filter by one for each value. With no values, the filters go on matching any.
fn narrow<T>(filters: &mut Vec<AclFilter>, values: &[T], set: impl Fn(&mut AclFilter, &T)) {
    if values.is_empty() {
        return;
    }
    let combinations =
        filters.iter().flat_map(|filter| values.iter().map(move |value| (filter.clone(), value)));
    let narrowed = combinations.map(|(mut filter, value)| {
        set(&mut filter, value);
        filter
    });
    *filters = narrowed.collect();
}

fn tagged<T: Copy>(tag: T, names: &[String]) -> impl Iterator<Item = (T, &str)> {
    names.iter().map(move |name| (tag, name.as_str()))
}

fn usage(text: &str) -> Error {
    Error::Usage(text.to_owned())
}
