//! A subject's permissions follow its topic's ACLs.

use super::*;
use crate::client::May::*;
use crate::fixture::{Guarded, REGISTRY, skip_on_kafka};

const DENIED: u64 = 40301;

#[test]
fn each_call_needs_its_operation_on_the_subjects_topic() {
    skip_on_kafka!("Kafka has no registry");
    let guarded = Guarded::running(&[REGISTRY]);
    let who = |may, on| guarded.registry_of(&guarded.new_user(&[(may, on)]));
    let orders = On::Topic("orders");
    let (producer, consumer, stranger) =
        (&who(Write, orders), &who(Read, orders), &who(All, On::Topic("other")));
    let none = || json!({"compatibility": "NONE"});
    assert_eq!(get(&guarded.node.registry(), "/subjects"), Err(401));

    assert_eq!(register(consumer, "orders-value", &schema("a")), Err(DENIED));
    assert_eq!(register(producer, "orders-value", &schema("a")), Ok(1));
    assert_eq!(register(stranger, "orders-key", &json!({"schema": "?"})), Err(DENIED));
    assert_eq!(register(stranger, "other-value", &schema("b")), Ok(2));

    assert_eq!(get(consumer, "/subjects"), Ok(json!(["orders-value"])));
    assert!(get(consumer, "/schemas/ids/1").and(get(consumer, "/config")).is_ok());
    for path in ["/schemas/ids/1", "/subjects/orders-value/versions/1", "/subjects/missing/versions"] {
        assert_eq!(get(stranger, path), Err(DENIED), "{path}");
    }

    assert_eq!(put(producer, "/config/orders-value", none()), Err(DENIED));
    assert_eq!(put(&who(AlterConfigs, orders), "/config/orders-value", none()), Ok(none()));
    assert_eq!(put(stranger, "/config", none()), Err(DENIED));
    assert_eq!(put(&who(AlterConfigs, On::Cluster), "/config", none()), Ok(none()));
    assert_eq!(delete(producer, "/subjects/orders-value"), Err(DENIED));
    assert_eq!(delete(&who(Delete, orders), "/subjects/orders-value"), Ok(json!([1])));

    guarded.node.wait_for_log(r#"resource="Topic:orders" operation=Delete"#);
    guarded.node.wait_for_log(r#"resource="Topic:orders" change="soft-delete subject orders-value""#);

    let user = guarded.new_user(&[]);
    guarded.admin().create_acls(&[
        allow(&user, Write, On::Topic("com.example.")).with_resource_pattern_type(acl::PREFIXED)
    ]);
    assert_eq!(register(&guarded.registry_of(&user), "com.example.Order", &schema("c")), Ok(3));
}
