//! CreateAcls and DeleteAcls.

use std::sync::Arc;
use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::create_acls_response::AclCreationResult;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;
use kafka_protocol::messages::delete_acls_response::{DeleteAclsFilterResult, DeleteAclsMatchingAcl};
use kafka_protocol::messages::{
    CreateAclsRequest, CreateAclsResponse, DeleteAclsRequest, DeleteAclsResponse,
};

use super::Controller;
use super::command::Decide;
use super::refusal::{Refusal, code_and_message};
use crate::acl::{Acl, AclError, AclFields, Filter};
use crate::records::Record;

const MAX_ACLS: usize = 1_000_000;
/// As in Kafka.
const MAX_DELETED: usize = 10_000;
/// The thread that tries one request's filters on ACLs also sends Raft's heartbeats.
const MAX_COMPARED: usize = 5_000_000;

impl Decide for CreateAclsRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> CreateAclsResponse {
        let results = self.creations.iter().map(|creation| {
            let (code, message) = code_and_message(controller.create_acl(creation.into()));
            AclCreationResult::default().with_error_code(code).with_error_message(message)
        });
        CreateAclsResponse::default().with_results(results.collect())
    }
}

impl Decide for DeleteAclsRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> DeleteAclsResponse {
        // Each filter reports all that it matches, whatever those before it have deleted.
        let mut effort = Effort::default();
        let found: Vec<_> =
            self.filters.iter().map(|filter| controller.find_acls(filter, &mut effort)).collect();
        for acl in found.iter().flatten().flatten() {
            if controller.image.acls().contains(acl) {
                controller.record(Record::RemovedAcl(acl.as_ref().into()));
            }
        }
        let results = found.into_iter().map(|found| {
            let deleted = found.iter().flatten().map(|acl| deleted(acl)).collect();
            let (code, message) = code_and_message(found.map(drop));
            DeleteAclsFilterResult::default()
                .with_error_code(code)
                .with_error_message(message)
                .with_matching_acls(deleted)
        });
        DeleteAclsResponse::default().with_filter_results(results.collect())
    }
}

/// What a request's filters have taken so far.
#[derive(Default)]
struct Effort {
    compared: usize,
    deleted: usize,
    bytes: usize,
}

impl Controller {
    fn create_acl(&mut self, fields: AclFields) -> Result<(), Refusal> {
        let acls = self.image.acls();
        if acls.contains(&Acl::try_from(&fields)?) {
            return Ok(());
        }
        if acls.len() >= MAX_ACLS {
            let message = format!("A cluster may have {MAX_ACLS} ACLs. Replace some with prefixed ones.");
            return Err(Refusal::new(ResponseError::PolicyViolation, message));
        }
        self.try_record(Record::NewAcl(fields))
    }

    fn find_acls(&self, filter: &DeleteAclsFilter, effort: &mut Effort) -> Result<Vec<Arc<Acl>>, Refusal> {
        let filter = Filter::try_from(filter)?;
        if effort.compared >= MAX_COMPARED {
            let message = "The filters before this one took all the time that a request has. Send it again.";
            return Err(Refusal::new(ResponseError::PolicyViolation, message));
        }
        let candidates = filter.candidates(self.image.acls()).inspect(|_| effort.compared += 1);
        let found: Vec<_> = candidates.filter(|acl| filter.accepts(acl)).cloned().collect();
        if effort.deleted + found.len() > MAX_DELETED {
            let message = format!("One request may delete {MAX_DELETED} ACLs. Send narrower filters.");
            return Err(Refusal::invalid_request(message));
        }
        let bytes: usize =
            found.iter().map(|acl| Record::RemovedAcl(acl.as_ref().into()).encoded_len()).sum();
        self.check_room(effort.bytes + bytes)?;
        effort.deleted += found.len();
        effort.bytes += bytes;
        Ok(found)
    }
}

fn deleted(acl: &Acl) -> DeleteAclsMatchingAcl {
    DeleteAclsMatchingAcl::default()
        .with_error_message(None)
        .with_resource_type(acl.resource_type as i8)
        .with_resource_name(acl.name.to_string().into())
        .with_pattern_type(acl.pattern as i8)
        .with_principal(acl.principal.to_string().into())
        .with_host(acl.host.to_string().into())
        .with_operation(acl.operation as i8)
        .with_permission_type(acl.effect as i8)
}

impl From<AclError> for Refusal {
    fn from(error: AclError) -> Self {
        Self::invalid_request(error.to_string())
    }
}
