//! An ACL as requests and records spell it, and the check that makes it one.

use kafka_protocol::messages::create_acls_request::AclCreation;
use kafka_protocol::messages::delete_acls_response::DeleteAclsMatchingAcl;
use prost::Message;

use super::resource::CLUSTER_NAME;
use super::{Acl, ResourceType};

/// The longest string that the older versions of DescribeAcls can carry.
const MAX_TEXT_BYTES: usize = i16::MAX as usize;

#[derive(Clone, PartialEq, Message)]
pub struct AclFields {
    #[prost(int32, tag = "1")]
    pub resource_type: i32,
    #[prost(int32, tag = "2")]
    pub pattern: i32,
    #[prost(string, tag = "3")]
    pub name: String,
    #[prost(string, tag = "4")]
    pub principal: String,
    #[prost(string, tag = "5")]
    pub host: String,
    #[prost(int32, tag = "6")]
    pub operation: i32,
    #[prost(int32, tag = "7")]
    pub effect: i32,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum AclError {
    #[error("{1} is not the number of one definite {0}.")]
    Code(&'static str, i32),
    #[error("The resource's name is empty. Use * for every resource.")]
    EmptyName,
    #[error("The cluster's name in an ACL is always {CLUSTER_NAME}.")]
    ClusterName,
    #[error("The principal has no type. Write it as User:name.")]
    UntypedPrincipal,
    #[error("A name, principal or host may have at most {MAX_TEXT_BYTES} bytes.")]
    TooLong,
}

pub(super) fn from_code<T: TryFrom<i32>>(what: &'static str, code: i32) -> Result<T, AclError> {
    code.try_into().map_err(|_| AclError::Code(what, code))
}

impl TryFrom<&AclFields> for Acl {
    type Error = AclError;

    fn try_from(fields: &AclFields) -> Result<Self, AclError> {
        let acl = Self {
            resource_type: from_code("resource type", fields.resource_type)?,
            pattern: from_code("pattern type", fields.pattern)?,
            name: fields.name.as_str().into(),
            principal: fields.principal.as_str().into(),
            host: fields.host.as_str().into(),
            operation: from_code("operation", fields.operation)?,
            effect: from_code("permission type", fields.effect)?,
            address: fields.host.parse().ok().map(|address: std::net::IpAddr| address.to_canonical()),
        };
        if acl.resource_type == ResourceType::Cluster && &*acl.name != CLUSTER_NAME {
            Err(AclError::ClusterName)
        } else if acl.name.is_empty() {
            Err(AclError::EmptyName)
        } else if !acl.principal.contains(':') {
            Err(AclError::UntypedPrincipal)
        } else if [&acl.name, &acl.principal, &acl.host].iter().any(|text| text.len() > MAX_TEXT_BYTES) {
            Err(AclError::TooLong)
        } else {
            Ok(acl)
        }
    }
}

impl From<&Acl> for AclFields {
    fn from(acl: &Acl) -> Self {
        Self {
            resource_type: acl.resource_type.into(),
            pattern: acl.pattern.into(),
            name: acl.name.to_string(),
            principal: acl.principal.to_string(),
            host: acl.host.to_string(),
            operation: acl.operation.into(),
            effect: acl.effect.into(),
        }
    }
}

impl From<&AclCreation> for AclFields {
    fn from(creation: &AclCreation) -> Self {
        Self {
            resource_type: creation.resource_type.into(),
            pattern: creation.resource_pattern_type.into(),
            name: creation.resource_name.to_string(),
            principal: creation.principal.to_string(),
            host: creation.host.to_string(),
            operation: creation.operation.into(),
            effect: creation.permission_type.into(),
        }
    }
}

impl From<&DeleteAclsMatchingAcl> for AclFields {
    fn from(deleted: &DeleteAclsMatchingAcl) -> Self {
        Self {
            resource_type: deleted.resource_type.into(),
            pattern: deleted.pattern_type.into(),
            name: deleted.resource_name.to_string(),
            principal: deleted.principal.to_string(),
            host: deleted.host.to_string(),
            operation: deleted.operation.into(),
            effect: deleted.permission_type.into(),
        }
    }
}
