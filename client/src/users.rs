//! The users who log in by SCRAM. A password is salted here, and never sent.

use kafka_protocol::messages::alter_user_scram_credentials_request::{
    ScramCredentialDeletion, ScramCredentialUpsertion,
};
use kafka_protocol::messages::{AlterUserScramCredentialsRequest, DescribeUserScramCredentialsRequest};
use ottla_security::Secret;
use ottla_security::sasl::Mechanism;
use ottla_security::sasl::scram::{self, Hash};
use serde::{Serialize, Serializer};

use crate::{Client, Error, Result};

/// A user has one for each mechanism by which it can log in.
#[derive(Clone, Debug, Serialize)]
pub struct UserCredential {
    pub user: String,
    #[serde(rename = "mechanism", serialize_with = "by_name")]
    pub hash: Hash,
    pub iterations: u32,
}

fn by_name<S: Serializer>(hash: &Hash, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(Mechanism::Scram(*hash).name())
}

impl Client {
    /// Sorted by user.
    pub async fn credentials(&self) -> Result<Vec<UserCredential>> {
        let request = DescribeUserScramCredentialsRequest::default().with_users(None);
        let response = self.retrying(|| self.send_any(&request)).await?;
        Error::check(response.error_code, response.error_message.as_ref(), "the list of users")?;
        let credentials = response.results.iter().flat_map(|result| {
            result.credential_infos.iter().filter_map(|info| {
                let (hash, iterations) = (Hash::numbered(info.mechanism)?, info.iterations.try_into().ok()?);
                Some(UserCredential { user: result.user.to_string(), hash, iterations })
            })
        });
        let mut credentials: Vec<_> = credentials.collect();
        credentials.sort_by_key(|it| (it.user.clone(), it.hash.number()));
        Ok(credentials)
    }

    /// Creates the credential, or replaces it.
    pub async fn set_password(&self, credential: &UserCredential, password: &Secret) -> Result<()> {
        let UserCredential { user, hash, iterations } = credential;
        let salt = scram::new_salt();
        let upsertion = ScramCredentialUpsertion::default()
            .with_name(user.clone().into())
            .with_mechanism(hash.number())
            .with_iterations(i32::try_from(*iterations).unwrap_or(i32::MAX))
            .with_salted_password(hash.salted(password.expose(), &salt, *iterations).into())
            .with_salt(salt.into());
        self.alter_user(user, &AlterUserScramCredentialsRequest::default().with_upsertions(vec![upsertion]))
            .await
    }

    pub async fn delete_credential(&self, user: &str, hash: Hash) -> Result<()> {
        let deletion = ScramCredentialDeletion::default()
            .with_name(user.to_owned().into())
            .with_mechanism(hash.number());
        self.alter_user(user, &AlterUserScramCredentialsRequest::default().with_deletions(vec![deletion]))
            .await
    }

    async fn alter_user(&self, user: &str, request: &AlterUserScramCredentialsRequest) -> Result<()> {
        let alter = || async {
            for result in self.send_any(request).await?.results {
                Error::check(result.error_code, result.error_message.as_ref(), format!("user {user:?}"))?;
            }
            Ok(())
        };
        self.retrying(alter).await
    }
}
