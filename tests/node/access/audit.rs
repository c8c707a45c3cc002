//! The audit trail.

use kafka_protocol::messages::DescribeGroupsRequest;

use crate::client::May::*;
use crate::client::*;
use crate::fixture::{AUTHORIZER, Guarded, Node, skip_on_kafka, wait_until};

/// The audit lines so far, each from its event on.
fn trail(node: &Node) -> Vec<String> {
    node.log().lines().filter_map(|line| Some(line.split_once(" audit ")?.1.to_owned())).collect()
}

#[test]
fn denials_and_changes_say_who_did_what_from_where_at_any_log_level() {
    skip_on_kafka!("Kafka's lines are others");
    let guarded = Guarded::running(&[("ottla.log.level", "error")]);
    let user = guarded.new_user(&[(All, On::Topic("orders"))]);
    let mut client = guarded.client_of(&user);

    let orders = client.create_topic(creatable("orders", 1, &[])).unwrap();
    client.alter(&Resource::topic(&orders), &[Change::Set("retention.ms", "1234567")]).unwrap();
    client.create_topic(creatable("orders", 1, &[])).unwrap_err();
    client.describe_topic("payments").unwrap_err();
    client.delete_topic(&orders).unwrap();

    let who = format!(
        r#"principal="User:{user}" address={} listener="USERS" client_id="{CLIENT_ID}""#,
        client.own_address()
    );
    let trail = trail(&guarded.node);
    let acl = r#"change="created an ACL: Allow All on Topic Literal \"orders\" to \"User:u0\" from \"*\"""#;
    assert!(
        trail[0].starts_with(r#"event=changed principal="User:ANONYMOUS""#) && trail[0].ends_with(acl),
        "{trail:?}"
    );
    assert_eq!(
        trail[1..],
        [
            format!(r#"event=changed {who} api=CreateTopics resource="Topic:orders" change="created""#),
            format!(
                r#"event=changed {who} api=IncrementalAlterConfigs resource="Topic:orders" change="altered the settings: retention.ms""#
            ),
            format!(r#"event=denied {who} api=Metadata resource="Topic:payments" operation=Describe"#),
            format!(r#"event=changed {who} api=DeleteTopics resource="Topic:orders" change="deleted""#),
        ]
    );
}

#[test]
fn a_name_forges_neither_a_line_nor_a_field() {
    skip_on_kafka!("Kafka's lines are others");
    let node = Node::running(&[AUTHORIZER]);

    node.client()
        .describe_group(&text("g\" principal=\"User:admin\"\nINFO audit event=changed"))
        .unwrap_err();

    let escaped =
        r#"resource="Group:g\" principal=\"User:admin\"\nINFO audit event=changed" operation=Describe"#;
    let line = only(trail(&node));
    assert!(line.starts_with("event=denied") && line.ends_with(escaped), "{line}");
}

#[test]
fn a_flood_of_denials_is_counted_and_hides_no_change() {
    skip_on_kafka!("Kafka's lines are others");
    const FLOOD: usize = 20_000;
    let node = Node::running(&[AUTHORIZER, ("allow.everyone.if.no.acl.found", "true")]);
    let mut client = node.client();
    client.create_acls(&[deny("*", All, On::Group("*"))]);
    let groups = (0..FLOOD).map(|number| text(&number.to_string())).collect();

    client.call(&DescribeGroupsRequest::default().with_groups(groups));
    client.create_topic(creatable("orders", 1, &[])).unwrap();

    assert!(trail(&node).last().unwrap().ends_with(r#"resource="Topic:orders" change="created""#));
    let mut denials = FLOOD;
    wait_until("a line for a later denial", || {
        denials += usize::from(client.describe_group(&text("later")).is_err());
        trail(&node).last().unwrap().contains("Group:later")
    });
    let lines: Vec<_> = trail(&node).into_iter().filter(|line| line.starts_with("event=denied")).collect();
    let left_out: usize =
        lines.iter().filter_map(|line| line.split_once(" left_out=")?.1.parse::<usize>().ok()).sum();
    assert!(lines.len() < FLOOD / 2);
    assert_eq!(lines.len() + left_out, denials);
}
