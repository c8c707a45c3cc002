//! Creating, describing and deleting ACLs.

use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::{CreateAclsRequest, DeleteAclsRequest, DescribeAclsRequest};

use super::{Client, Outcome, only, outcome, text};
use crate::fixture::{is_kafka, wait_until};

/// Kafka's numbers for the parts of an ACL.
pub(crate) mod acl {
    pub(crate) const ANY: i8 = 1;
    pub(crate) const MATCH: i8 = 2;
    pub(crate) const LITERAL: i8 = 3;
    pub(crate) const PREFIXED: i8 = 4;
    pub(crate) const DENY: i8 = 2;
    pub(crate) const ALLOW: i8 = 3;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum May {
    All = 2,
    Read,
    Write,
    Create,
    Delete,
    Alter,
    Describe,
    ClusterAction,
    DescribeConfigs,
    AlterConfigs,
    IdempotentWrite,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum On<'a> {
    Topic(&'a str),
    Group(&'a str),
    Cluster,
    TransactionalId(&'a str),
}

/// Literal, and from every host.
pub(crate) fn allow(user: &str, operation: May, resource: On) -> AclCreation {
    let (resource_type, name) = match resource {
        On::Topic(name) => (2, name),
        On::Group(name) => (3, name),
        On::Cluster => (4, "kafka-cluster"),
        On::TransactionalId(name) => (5, name),
    };
    AclCreation::default()
        .with_resource_type(resource_type)
        .with_resource_name(text(name))
        .with_resource_pattern_type(acl::LITERAL)
        .with_principal(text(&format!("User:{user}")))
        .with_host(text("*"))
        .with_operation(operation as i8)
        .with_permission_type(acl::ALLOW)
}

pub(crate) fn deny(user: &str, operation: May, resource: On) -> AclCreation {
    allow(user, operation, resource).with_permission_type(acl::DENY)
}

/// The filter that matches this ACL alone.
pub(crate) fn exactly(acl: &AclCreation) -> DeleteAclsFilter {
    DeleteAclsFilter::default()
        .with_resource_type_filter(acl.resource_type)
        .with_resource_name_filter(Some(acl.resource_name.clone()))
        .with_pattern_type_filter(acl.resource_pattern_type)
        .with_principal_filter(Some(acl.principal.clone()))
        .with_host_filter(Some(acl.host.clone()))
        .with_operation(acl.operation)
        .with_permission_type(acl.permission_type)
}

pub(crate) fn acls_of(user: &str) -> DeleteAclsFilter {
    DeleteAclsFilter::default()
        .with_resource_type_filter(acl::ANY)
        .with_resource_name_filter(None)
        .with_pattern_type_filter(acl::ANY)
        .with_principal_filter(Some(text(&format!("User:{user}"))))
        .with_host_filter(None)
        .with_operation(acl::ANY)
        .with_permission_type(acl::ANY)
}

pub(crate) fn describe_acls_request(filter: DeleteAclsFilter) -> DescribeAclsRequest {
    DescribeAclsRequest::default()
        .with_resource_type_filter(filter.resource_type_filter)
        .with_resource_name_filter(filter.resource_name_filter)
        .with_pattern_type_filter(filter.pattern_type_filter)
        .with_principal_filter(filter.principal_filter)
        .with_host_filter(filter.host_filter)
        .with_operation(filter.operation)
        .with_permission_type(filter.permission_type)
}

impl Client {
    pub(crate) fn try_create_acls(&mut self, acls: &[AclCreation]) -> Vec<Outcome> {
        let results = self.call(&CreateAclsRequest::default().with_creations(acls.to_vec())).results;
        results.iter().map(|result| outcome(result.error_code)).collect()
    }

    #[track_caller]
    pub(crate) fn create_acls(&mut self, acls: &[AclCreation]) {
        let Some(last) = acls.last() else { return };
        self.try_create_acls(acls).into_iter().for_each(Outcome::unwrap);
        wait_until("Kafka to apply an ACL", || !is_kafka() || !self.acl_names(exactly(last)).is_empty());
    }

    /// Returns how many there were.
    #[track_caller]
    pub(crate) fn delete_acls(&mut self, filter: DeleteAclsFilter) -> usize {
        let result =
            only(self.call(&DeleteAclsRequest::default().with_filters(vec![filter.clone()])).filter_results);
        outcome(result.error_code).unwrap();
        wait_until("Kafka to drop an ACL", || !is_kafka() || self.acl_names(filter.clone()).is_empty());
        result.matching_acls.len()
    }

    /// The resource name of each ACL that matches, sorted.
    #[track_caller]
    pub(crate) fn acl_names(&mut self, filter: DeleteAclsFilter) -> Vec<String> {
        let response = self.call(&describe_acls_request(filter));
        outcome(response.error_code).unwrap();
        let names =
            response.resources.iter().flat_map(|it| vec![it.resource_name.to_string(); it.acls.len()]);
        let mut names: Vec<_> = names.collect();
        names.sort();
        names
    }
}
