//! Exercises of the APIs for ACLs and quotas. The shared node has no authorizer.

use kafka_protocol::ResponseError::{InvalidRequest, SecurityDisabled};
use kafka_protocol::messages::{CreateAclsRequest, DeleteAclsRequest};

use crate::client::*;
use crate::fixture::Guarded;

pub(super) fn describe_acls_finds_one(unguarded: &mut Client, version: i16) {
    let (mut admin, user) = (Guarded::shared().admin(), unique_name("user"));
    admin.create_acls(&[allow(&user, May::Read, On::Group("readers"))]);
    let request = describe_acls_request(acls_of(&user));

    assert_eq!(only(admin.call_at(version, &request).resources).resource_name.as_str(), "readers");
    assert_eq!(outcome(unguarded.call_at(version, &request).error_code), Err(SecurityDisabled));
}

pub(super) fn create_acls_creates(unguarded: &mut Client, version: i16) {
    let (mut admin, user) = (Guarded::shared().admin(), unique_name("user"));
    let request =
        CreateAclsRequest::default().with_creations(vec![allow(&user, May::Write, On::TransactionalId("t"))]);

    assert_eq!(outcome(only(admin.call_at(version, &request).results).error_code), Ok(()));
    assert_eq!(outcome(only(unguarded.call_at(version, &request).results).error_code), Err(SecurityDisabled));

    admin.let_kafka_catch_up();
    assert_eq!(admin.acl_names(acls_of(&user)), ["t"]);
}

pub(super) fn delete_acls_tells_what_it_deleted(unguarded: &mut Client, version: i16) {
    let (mut admin, user) = (Guarded::shared().admin(), unique_name("user"));
    admin.create_acls(&[allow(&user, May::Read, On::Group("readers"))]);
    let request = DeleteAclsRequest::default().with_filters(vec![acls_of(&user)]);
    let delete = |client: &mut Client| only(client.call_at(version, &request).filter_results);

    assert_eq!(only(delete(&mut admin).matching_acls).resource_name.as_str(), "readers");
    assert!(delete(&mut admin).matching_acls.is_empty());
    assert_eq!(outcome(delete(unguarded).error_code), Err(SecurityDisabled));
}

pub(super) fn describe_client_quotas_finds_one(client: &mut Client, version: i16) {
    let name = unique_name("user");
    let user = ("user", Some(&*name));
    client.set_quota(&[user], "request_percentage", Some(12.5)).unwrap();

    let found = client.call_at(version, &describe_quotas_request(&[user]));
    let refused = client.call_at(version, &describe_quotas_request(&[user, user]));

    let quota = only(only(found.entries.unwrap()).values);
    assert_eq!((quota.key.as_str(), quota.value), ("request_percentage", 12.5));
    assert_eq!(outcome(refused.error_code), Err(InvalidRequest));
}

pub(super) fn alter_client_quotas_sets_one(client: &mut Client, version: i16) {
    let name = unique_name("app");
    let app = [("client-id", Some(&*name))];
    let mut set = |value| {
        let response = client.call_at(version, &quota_request(&app, "consumer_byte_rate", Some(value)));
        outcome(only(response.entries).error_code)
    };

    assert_eq!(set(1024.0), Ok(()));
    assert_eq!(set(-1.0), Err(InvalidRequest));

    client.let_kafka_catch_up();
    assert_eq!(client.quotas(&describe_quotas_request(&app)), Ok(vec![1024.0]));
}
