//! The APIs of SASL, on a listener without it. `security/` logs in by them.

use kafka_protocol::ResponseError::{IllegalSaslState, ResourceNotFound};

use crate::client::*;

pub(super) fn sasl_handshake_knows_that_no_login_is_due(client: &mut Client, version: i16) {
    assert_eq!(
        outcome(client.call_at(version, &handshake_request("PLAIN")).error_code),
        Err(IllegalSaslState)
    );
}

pub(super) fn sasl_authenticate_knows_that_no_login_is_due(client: &mut Client, version: i16) {
    assert_eq!(outcome(client.call_at(version, &authenticate_request("")).error_code), Err(IllegalSaslState));
}

pub(super) fn describe_user_scram_credentials_finds_a_user(client: &mut Client, _only_version: i16) {
    let user = unique_name("user");
    assert_eq!(client.describe_user(&user), Err(ResourceNotFound));

    client.alter_user(&[SCRAM_512.upsertion(&user, "a").with_iterations(5000)], &[]).unwrap();
    client.alter_user(&[SCRAM_256.upsertion(&user, "b")], &[]).unwrap();

    assert_eq!(client.describe_user(&user), Ok(vec![(1, 4096), (2, 5000)]));
}

pub(super) fn alter_user_scram_credentials_sets_and_deletes(client: &mut Client, _only_version: i16) {
    let user = unique_name("user");

    client.alter_user(&[SCRAM_256.upsertion(&user, "a")], &[]).unwrap();

    assert_eq!(client.alter_user(&[], &[SCRAM_512.deletion(&user)]), Err(ResourceNotFound));
    assert_eq!(client.alter_user(&[], &[SCRAM_256.deletion(&user)]), Ok(()));
    assert_eq!(client.describe_user(&user), Err(ResourceNotFound));
}
