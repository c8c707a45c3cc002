//! DescribeUserScramCredentials: which users have a password for which mechanism.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_user_scram_credentials_response::{
    CredentialInfo, DescribeUserScramCredentialsResult,
};
use kafka_protocol::messages::{DescribeUserScramCredentialsRequest, DescribeUserScramCredentialsResponse};
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::image::{Image, ScramUser};
use ottla_security::sasl::scram::Hash;

use super::{Answer, Call};
use crate::network::Hangup;

impl Answer for DescribeUserScramCredentialsRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeUserScramCredentialsResponse, Hangup> {
        let (asked, image) = (self.users.unwrap_or_default(), call.node.view().image.clone());
        let response = DescribeUserScramCredentialsResponse::default().with_error_message(None);
        if let Err(denial) = call.authorize(Operation::Describe, Resource::Cluster) {
            let results =
                asked.iter().map(|user| result(&user.name, Err((denial, "Describe is not allowed."))));
            return Ok(response.with_error_code(denial.code()).with_results(results.collect()));
        }
        let mut is_repeated = BTreeMap::new();
        for user in &asked {
            is_repeated.entry(user.name.as_str()).and_modify(|again| *again = true).or_insert(false);
        }
        if asked.is_empty() {
            is_repeated.extend(image.scram_credentials().map(|it| (it.user.name.as_str(), false)));
        }
        let results =
            is_repeated.into_iter().map(|(name, again)| result(name, describe(&image, name, again)));
        Ok(response.with_results(results.collect()))
    }
}

type Outcome = Result<Vec<CredentialInfo>, (ResponseError, &'static str)>;

fn describe(image: &Image, name: &str, is_repeated: bool) -> Outcome {
    let info = |hash: Hash| {
        let stored =
            image.scram_credential(&ScramUser { name: name.to_owned(), mechanism: hash.number().into() })?;
        Some(
            CredentialInfo::default()
                .with_mechanism(hash.number())
                .with_iterations(stored.iterations.cast_signed()),
        )
    };
    match Hash::ALL.into_iter().filter_map(info).collect::<Vec<_>>() {
        _ if is_repeated => {
            Err((ResponseError::DuplicateResource, "The request names the user more than once."))
        }
        none if none.is_empty() => Err((ResponseError::ResourceNotFound, "The user has no SCRAM password.")),
        infos => Ok(infos),
    }
}

fn result(name: &str, outcome: Outcome) -> DescribeUserScramCredentialsResult {
    let result = DescribeUserScramCredentialsResult::default().with_user(name.to_owned().into());
    match outcome {
        Ok(infos) => result.with_error_message(None).with_credential_infos(infos),
        Err((error, message)) => {
            result.with_error_code(error.code()).with_error_message(Some(message.into()))
        }
    }
}
