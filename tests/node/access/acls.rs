//! Managing ACLs, and what they mean.

use kafka_protocol::ResponseError::{InvalidRequest, TopicAuthorizationFailed};
use kafka_protocol::messages::{
    CreateAclsRequest, DeleteAclsRequest, DescribeAclsRequest, DescribeClusterRequest, DescribeGroupsRequest,
};

use crate::client::May::*;
use crate::client::acl::*;
use crate::client::*;
use crate::fixture::{Guarded, skip_on_kafka};

fn write(client: &mut Client, partition: &Partition) -> Outcome {
    client.produce(partition, &Batch::of(&["a"])).map(drop)
}

fn bits(operations: &[May]) -> i32 {
    operations.iter().map(|&operation| 1 << operation as i32).sum()
}

#[test]
fn a_prefix_allows_and_a_denial_wins() {
    let guarded = Guarded::shared();
    let (mut admin, user, team) = (guarded.admin(), guarded.new_user(&[]), unique_name("team"));
    let [open, closed] = ["open", "closed"]
        .map(|it| admin.create_topic(creatable(&format!("{team}-{it}"), 1, &[])).unwrap().partition(0));
    let (other, mut client) = (admin.new_partition(&[]), guarded.client_of(&user));

    admin.create_acls(&[
        allow(&user, All, On::Topic(&team)).with_resource_pattern_type(PREFIXED),
        deny("*", Write, On::Topic(&closed.topic.name)),
    ]);

    assert_eq!(write(&mut client, &open), Ok(()));
    assert_eq!(write(&mut client, &closed), Err(TopicAuthorizationFailed));
    assert_eq!(write(&mut client, &other), Err(TopicAuthorizationFailed));
    assert_eq!(client.fetch(&closed, 0).batches(), Ok(vec![]), "only writing is denied");
    assert_eq!(write(&mut admin, &closed), Ok(()), "nothing is denied to a super user");
}

#[test]
fn an_acl_holds_only_for_its_host() {
    let guarded = Guarded::shared();
    let (mut admin, user) = (guarded.admin(), guarded.new_user(&[]));
    let (partition, mut client) = (admin.new_partition(&[]), guarded.client_of(&user));
    let from = |host: &str| allow(&user, Write, On::Topic("*")).with_host(text(host));

    admin.create_acls(&[from("192.0.2.1")]);
    assert_eq!(write(&mut client, &partition), Err(TopicAuthorizationFailed));
    admin.create_acls(&[from(&client.own_address().ip().to_string())]);
    assert_eq!(write(&mut client, &partition), Ok(()));
}

#[test]
fn acls_outlast_a_kill_and_only_a_resource_without_any_is_open_to_everyone() {
    let settings = [
        ("allow.everyone.if.no.acl.found", "true"),
        ("metadata.log.max.record.bytes.between.snapshots", "1"),
    ];
    let mut guarded = Guarded::running(&settings);
    let mut admin = guarded.admin();
    let [open, owned, freed] = [(); 3].map(|()| admin.new_partition(&[]));
    let owner =
        guarded.new_user(&[(Write, On::Topic(&owned.topic.name)), (Read, On::Topic(&freed.topic.name))]);
    assert_eq!(admin.delete_acls(acls_of(&owner).with_operation(Read as i8)), 1);

    guarded.node.kill_and_restart();

    let mut stranger = guarded.client_who(&[]);
    assert_eq!(write(&mut stranger, &owned), Err(TopicAuthorizationFailed));
    assert_eq!([write(&mut stranger, &open), write(&mut stranger, &freed)], [Ok(()), Ok(())]);
    assert_eq!(write(&mut guarded.client_of(&owner), &owned), Ok(()));
}

#[test]
fn filters_find_a_pattern_by_its_name_or_by_a_resource_that_it_matches() {
    let (mut admin, user) = (Guarded::shared().admin(), unique_name("user"));
    let on = |name, pattern| allow(&user, Read, On::Topic(name)).with_resource_pattern_type(pattern);
    let literal = on("orders", LITERAL);
    admin.create_acls(&[
        literal.clone(),
        literal,
        on("orders", PREFIXED),
        on("or", PREFIXED),
        on("or", LITERAL),
        on("*", LITERAL),
    ]);
    admin.create_acls(&[allow(&user, Read, On::Group("orders"))]);
    let topics = acls_of(&user).with_resource_type_filter(2).with_resource_name_filter(Some(text("orders")));
    let by = |pattern| topics.clone().with_pattern_type_filter(pattern);

    assert_eq!(admin.acl_names(by(LITERAL)), ["orders"]);
    assert_eq!(admin.acl_names(by(ANY)), ["orders", "orders"]);
    assert_eq!(admin.acl_names(by(MATCH)), ["*", "or", "orders", "orders"]);
    assert_eq!(admin.delete_acls(by(MATCH).with_permission_type(DENY)), 0);
    assert_eq!(admin.delete_acls(by(MATCH)), 4);
    assert_eq!(admin.acl_names(acls_of(&user)), ["or", "orders"]);
}

#[test]
fn a_malformed_acl_is_refused_and_the_others_of_its_request_are_created() {
    let (mut admin, user) = (Guarded::shared().admin(), unique_name("user"));
    let good = allow(&user, Read, On::Topic("orders"));

    let outcomes = admin.try_create_acls(&[
        good.clone().with_resource_name(text("")),
        good.clone().with_principal(text("alice")),
        allow(&user, Alter, On::Cluster).with_resource_name(text("my-cluster")),
        good,
    ]);

    assert_eq!(outcomes, [[Err(InvalidRequest); 3].as_slice(), &[Ok(())]].concat());
    admin.let_kafka_catch_up();
    assert_eq!(admin.acl_names(acls_of(&user)), ["orders"]);
}

#[test]
fn a_number_that_names_no_one_thing_is_refused() {
    skip_on_kafka!("Kafka fails the whole request, or closes the connection");
    let (mut admin, good) = (Guarded::shared().admin(), allow("alice", Read, On::Topic("orders")));

    let outcomes = admin.try_create_acls(&[
        good.clone().with_resource_type(ANY),
        good.clone().with_resource_pattern_type(MATCH),
        good.clone().with_operation(99),
        good.clone().with_permission_type(0),
    ]);
    let described = admin.call(&describe_acls_request(exactly(&good).with_operation(0)));

    assert_eq!(outcomes, [Err(InvalidRequest); 4]);
    assert_eq!(outcome(described.error_code), Err(InvalidRequest));
}

#[test]
fn a_filter_that_matches_too_many_deletes_none() {
    let (mut admin, user) = (Guarded::shared().admin(), unique_name("user"));
    let acls: Vec<_> =
        (0..10_001).map(|number| allow(&user, Read, On::Topic(&format!("many-{number}")))).collect();
    acls.chunks(5000).for_each(|acls| admin.create_acls(acls));

    let refused = admin.call(&DeleteAclsRequest::default().with_filters(vec![acls_of(&user)]));

    assert_eq!(outcome(only(refused.filter_results).error_code), Err(InvalidRequest));
    assert_eq!(admin.delete_acls(exactly(&acls[0])), 1);
    assert_eq!(admin.delete_acls(acls_of(&user)), 10_000);
}

#[test]
fn describe_answers_list_the_callers_own_operations() {
    let guarded = Guarded::shared();
    let (topic, group) = (guarded.admin().new_partition(&[]), guarded.admin().new_group());
    guarded.admin().commit(&group, &topic, 0).unwrap();
    let name = &topic.topic.name;
    let mut client =
        guarded.client_who(&[(Write, On::Topic(name)), (Read, On::Group(&group)), (Create, On::Cluster)]);
    let of_cluster = DescribeClusterRequest::default().with_include_cluster_authorized_operations(true);

    let topics = client.call(&metadata_request(name).with_include_topic_authorized_operations(true)).topics;
    let groups =
        DescribeGroupsRequest::default().with_groups(vec![group]).with_include_authorized_operations(true);

    assert_eq!(only(topics).topic_authorized_operations, bits(&[Write, Describe]));
    assert_eq!(only(client.call(&groups).groups).authorized_operations, bits(&[Read, Describe]));
    assert_eq!(client.call(&of_cluster).cluster_authorized_operations, 0, "it may not describe the cluster");
    let mut operator = guarded.client_who(&[(Alter, On::Cluster)]);
    assert_eq!(operator.call(&of_cluster).cluster_authorized_operations, bits(&[Alter, Describe]));
}

#[test]
fn version_0_creates_describes_and_deletes_literal_acls() {
    skip_on_kafka!("Kafka has dropped this version");
    let (mut admin, user) = (Guarded::shared().admin(), unique_name("user"));
    admin.create_acls(&[allow(&user, Read, On::Topic("orders")).with_resource_pattern_type(PREFIXED)]);
    let resource = Body::new().i8(2).string("orders");
    let entry = Body::new().string(&format!("User:{user}")).string("*").i8(Read as i8).i8(ALLOW);
    let acl = Body::new().raw(&resource).raw(&entry);
    let (no_throttle, no_error) = (Body::new().i32(0), Body::new().i16(0).null_string());

    let created = admin.call_with_body::<CreateAclsRequest>(0, &Body::new().count(1).raw(&acl));
    let described = admin.call_with_body::<DescribeAclsRequest>(0, &acl);
    let deleted = admin.call_with_body::<DeleteAclsRequest>(0, &Body::new().count(1).raw(&acl));

    let start = || Body::new().raw(&no_throttle);
    assert_eq!(created, *start().count(1).raw(&no_error));
    assert_eq!(described, *start().raw(&no_error).count(1).raw(&resource).count(1).raw(&entry));
    assert_eq!(deleted, *start().count(1).raw(&no_error).count(1).raw(&no_error).raw(&acl));
    assert_eq!(admin.acl_names(acls_of(&user).with_pattern_type_filter(PREFIXED)), ["orders"]);
}
