//! DescribeAcls, CreateAcls and DeleteAcls.

use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_acls_response::AclCreationResult;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::delete_acls_response::DeleteAclsFilterResult;
use kafka_protocol::messages::describe_acls_response::{AclDescription, DescribeAclsResource};
use kafka_protocol::messages::*;
use ottla_cluster::acl::{Acl, AclFields, Acls, Filter, Operation, Resource};

use super::changes::Audited;
use super::undecided::{Cause, Undecided, failed};
use super::{Answer, Call, controller};
use crate::network::Hangup;
use crate::world::tasks;

fn admit(call: &Call<'_>, operation: Operation) -> Result<(), Cause> {
    call.authorize(operation, Resource::Cluster).map_err(Cause::denied)?;
    call.node
        .settings
        .authorizer
        .as_ref()
        .map(drop)
        .ok_or_else(|| Cause::denied(ResponseError::SecurityDisabled))
}

impl Answer for DescribeAclsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeAclsResponse, Hangup> {
        if let Err(cause) = admit(call, Operation::Describe) {
            return Ok(failed!(DescribeAclsResponse, cause));
        }
        let filter = DeleteAclsFilter::default()
            .with_resource_type_filter(self.resource_type_filter)
            .with_resource_name_filter(self.resource_name_filter)
            .with_pattern_type_filter(self.pattern_type_filter)
            .with_principal_filter(self.principal_filter)
            .with_host_filter(self.host_filter)
            .with_operation(self.operation)
            .with_permission_type(self.permission_type);
        let image = call.node.view().image.clone();
        Ok(tasks::blocking(move || describe(&filter, image.acls())).await)
    }
}

fn describe(filter: &DeleteAclsFilter, acls: &Acls) -> DescribeAclsResponse {
    let filter = match Filter::try_from(filter) {
        Ok(filter) => filter,
        Err(error) => return failed!(DescribeAclsResponse, Cause::invalid(&error)),
    };
    let found: Vec<_> = filter.candidates(acls).filter(|acl| filter.accepts(acl)).collect();
    let patterns =
        found.chunk_by(|a, b| (a.resource_type, a.pattern, &a.name) == (b.resource_type, b.pattern, &b.name));
    let resources = patterns.map(|acls| {
        DescribeAclsResource::default()
            .with_resource_type(acls[0].resource_type as i8)
            .with_resource_name(acls[0].name.to_string().into())
            .with_pattern_type(acls[0].pattern as i8)
            .with_acls(acls.iter().map(|acl| description(acl)).collect())
    });
    DescribeAclsResponse::default().with_error_message(None).with_resources(resources.collect())
}

fn description(acl: &Acl) -> AclDescription {
    AclDescription::default()
        .with_principal(acl.principal.to_string().into())
        .with_host(acl.host.to_string().into())
        .with_operation(acl.operation as i8)
        .with_permission_type(acl.effect as i8)
}

impl Answer for CreateAclsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<CreateAclsResponse, Hangup> {
        Ok(alter(self, call).await)
    }
}

impl Answer for DeleteAclsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DeleteAclsResponse, Hangup> {
        Ok(alter(self, call).await)
    }
}

async fn alter<R: Undecided + Audited>(request: R, call: &Call<'_>) -> R::Response {
    match admit(call, Operation::Alter) {
        Ok(()) => controller::decide(request, call).await,
        Err(cause) => request.undecided(&cause),
    }
}

impl Undecided for CreateAclsRequest {
    fn entries(&self) -> usize {
        self.creations.len()
    }

    fn undecided(&self, cause: &Cause) -> CreateAclsResponse {
        CreateAclsResponse::default().with_results(vec![failed!(AclCreationResult, cause); self.entries()])
    }
}

impl Undecided for DeleteAclsRequest {
    fn entries(&self) -> usize {
        self.filters.len()
    }

    fn undecided(&self, cause: &Cause) -> DeleteAclsResponse {
        DeleteAclsResponse::default()
            .with_filter_results(vec![failed!(DeleteAclsFilterResult, cause); self.entries()])
    }
}

impl Audited for CreateAclsRequest {
    fn audit(&self, response: &CreateAclsResponse, call: &Call<'_>) {
        for (creation, result) in self.creations.iter().zip(&response.results) {
            audit(call, result.error_code, "created", &creation.into());
        }
    }
}

impl Audited for DeleteAclsRequest {
    fn audit(&self, response: &DeleteAclsResponse, call: &Call<'_>) {
        for result in &response.filter_results {
            if result.error_code != 0 {
                call.audit_outcome(result.error_code, Resource::Cluster, format_args!("deleted ACLs"));
            }
            result.matching_acls.iter().for_each(|acl| audit(call, 0, "deleted", &acl.into()));
        }
    }
}

fn audit(call: &Call<'_>, error_code: i16, verb: &str, fields: &AclFields) {
    let Ok(Acl { effect, operation, resource_type, pattern, name, principal, host, .. }) = fields.try_into()
    else {
        return;
    };
    let change = format_args!(
        "{verb} an ACL: {effect:?} {operation:?} on {resource_type:?} {pattern:?} {name:?} to {principal:?} from {host:?}"
    );
    call.audit_outcome(error_code, Resource::Cluster, change);
}
