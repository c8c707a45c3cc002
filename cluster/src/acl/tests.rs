//! The index gives the answers that reading every ACL would give.

use std::net::IpAddr;

use fastrand::Rng;
use kafka_protocol::messages::delete_acls_request::DeleteAclsFilter;

use super::Effect::{Allow, Deny};
use super::Operation::*;
use super::Pattern::{Literal, Prefixed};
use super::*;

const HERE: &str = "10.0.0.1";

fn acl(
    effect: Effect,
    principal: &str,
    operation: Operation,
    pattern: Pattern,
    name: &str,
    host: &str,
) -> Acl {
    let fields = AclFields {
        resource_type: ResourceType::Topic.into(),
        pattern: pattern.into(),
        name: name.into(),
        principal: principal.into(),
        host: host.into(),
        operation: operation.into(),
        effect: effect.into(),
    };
    Acl::try_from(&fields).unwrap()
}

fn indexed(list: impl IntoIterator<Item = Acl>) -> Acls {
    let mut acls = Acls::default();
    list.into_iter().for_each(|acl| acls.insert(acl));
    acls
}

fn alice_may(acls: &Acls, address: &str, operation: Operation, topic: &str) -> bool {
    let asker = Asker { principal: &Principal::user("alice"), address: address.parse().unwrap() };
    Authorizer::default().allows(acls, asker, operation, Resource::Topic(topic))
}

/// Few letters, so that names begin each other. Two of them share their first byte.
fn random_name(rng: &mut Rng) -> String {
    (0..rng.usize(1..6)).map(|_| rng.choice(['a', 'b', 'é', 'è', '*']).unwrap()).collect()
}

fn random_acl(rng: &mut Rng) -> Acl {
    let effect = rng.choice([Allow, Allow, Allow, Deny]).unwrap();
    let principal = rng.choice(["User:alice", "User:alic", "User:bob", "User:*", "Group:alice"]).unwrap();
    let operation = rng.choice([All, Read, Write, Describe, AlterConfigs]).unwrap();
    let (pattern, host) = (rng.choice([Literal, Prefixed]).unwrap(), rng.choice(["*", HERE, "::1"]).unwrap());
    acl(effect, principal, operation, pattern, &random_name(rng), host)
}

fn applies_to(acl: &Acl, topic: &str) -> bool {
    match acl.pattern {
        Literal => &*acl.name == topic || &*acl.name == "*",
        Prefixed => topic.starts_with(&*acl.name),
    }
}

#[test]
fn checks_and_filters_agree_with_a_scan_as_acls_come_and_go() {
    let (alice, address) = (Principal::user("alice"), HERE.parse::<IpAddr>().unwrap());
    let authorizer = Authorizer { allows_without_acls: true, ..Authorizer::default() };
    for seed in 0..60 {
        let mut rng = Rng::with_seed(seed);
        let mut list: Vec<_> = (0..seed * seed / 4).map(|_| random_acl(&mut rng)).collect();
        list.sort();
        list.dedup();
        let mut acls = indexed(list.clone());
        list.extract_if(.., |_| rng.u8(..3) == 0).for_each(|acl| acls.remove(&acl));
        assert_eq!(acls, indexed(list.clone()), "seed {seed}");
        assert!(acls.iter().map(AsRef::as_ref).eq(&list) && acls.len() == list.len(), "seed {seed}");

        for _ in 0..50 {
            let (topic, operation) = (random_name(&mut rng), rng.choice([Read, Write, Describe]).unwrap());
            let applying: Vec<_> = list.iter().filter(|acl| applies_to(acl, &topic)).collect();
            let own = applying.iter().filter(|acl| {
                ["User:alice", "User:*"].contains(&&*acl.principal)
                    && ["*", HERE].contains(&&*acl.host)
                    && acl.covers_operation(operation)
            });
            let expected = applying.is_empty() || own.map(|acl| acl.effect).min() == Some(Allow);
            let asker = Asker { principal: &alice, address };
            assert_eq!(
                authorizer.allows(&acls, asker, operation, Resource::Topic(&topic)),
                expected,
                "seed {seed}"
            );

            let by_match = DeleteAclsFilter::default()
                .with_resource_type_filter(1)
                .with_pattern_type_filter(2)
                .with_resource_name_filter(Some(topic.into()))
                .with_operation(1)
                .with_permission_type(1);
            let mut found: Vec<&Acl> =
                Filter::try_from(&by_match).unwrap().candidates(&acls).map(AsRef::as_ref).collect();
            found.sort();
            assert_eq!(found, applying, "seed {seed}");
        }
    }
}

#[test]
fn what_may_act_may_describe_but_a_denial_implies_nothing() {
    let allow = |operation| acl(Allow, "User:alice", operation, Literal, "t", "*");
    let deny = |operation| acl(Deny, "User:alice", operation, Literal, "t", "*");

    for operation in [Read, Write, Delete, Alter, All] {
        assert!(alice_may(&indexed([allow(operation)]), HERE, Describe, "t"), "{operation:?}");
    }
    assert!(alice_may(&indexed([allow(AlterConfigs)]), HERE, DescribeConfigs, "t"));
    assert!(!alice_may(&indexed([allow(Create), allow(DescribeConfigs)]), HERE, Describe, "t"));
    assert!(alice_may(&indexed([allow(Read), deny(Read)]), HERE, Describe, "t"));
    assert!(!alice_may(&indexed([allow(Read), deny(All)]), HERE, Describe, "t"));
}

#[test]
fn an_address_matches_in_any_spelling() {
    let from = |host| indexed([acl(Allow, "User:alice", Read, Literal, "t", host)]);

    assert!(alice_may(&from("0:0:0:0:0:0:0:1"), "::1", Read, "t"));
    assert!(alice_may(&from(HERE), "::ffff:10.0.0.1", Read, "t"));
    assert!(!alice_may(&from(HERE), "10.0.0.10", Read, "t"));
}

#[test]
fn a_producer_id_takes_a_write_permission_that_no_denial_swallows() {
    let write = |effect, pattern, name| acl(effect, "User:alice", Write, pattern, name, "*");
    let asker = Asker { principal: &Principal::user("alice"), address: HERE.parse().unwrap() };
    let may = |list: &[Acl]| Authorizer::default().allows_some_write(&indexed(list.to_vec()), asker);

    assert!(!may(&[]));
    assert!(may(&[write(Allow, Literal, "orders")]));
    assert!(!may(&[write(Allow, Literal, "orders"), write(Deny, Prefixed, "or")]));
    assert!(may(&[
        write(Allow, Prefixed, "or"),
        write(Deny, Literal, "or"),
        write(Deny, Prefixed, "orders")
    ]));
    assert!(!may(&[write(Allow, Prefixed, "or"), write(Deny, Literal, "*")]));
    assert!(may(&[write(Allow, Literal, "*"), write(Deny, Prefixed, "o")]));
    assert!(!may(&[acl(Allow, "User:alice", Write, Literal, "orders", "10.0.0.2")]));
}
