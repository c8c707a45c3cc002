//! The members of share groups, and the partitions that they are assigned.

use kafka_protocol::ResponseError::*;

use crate::client::*;
use crate::fixture::Node;

#[test]
fn members_divide_the_partitions_until_they_outnumber_them_and_then_share_them() {
    let mut client = Node::shared().client();
    let (group, topic) = (client.new_group(), client.new_topic(2, &[]));
    let [mut a, mut b, mut c, mut d] = [(); 4].map(|()| ShareConsumer::new(Node::shared(), &group, &topic));
    a.wait_for_partitions(2);

    b.wait_for_partitions(1);
    a.wait_for_partitions(1);
    assert_ne!(a.assigned, b.assigned);
    c.beat().unwrap();
    d.beat().unwrap();

    let mut assigned = [a, b, c, d].map(|mut member| member.beat().map(|()| member.assigned).unwrap());
    assigned.sort();
    assert_eq!(assigned, [[0], [0], [1], [1]]);
    assert_eq!(client.listed_group(&group), "share Stable");
}

#[test]
fn a_share_group_takes_no_other_kind_of_member_and_is_deleted_once_it_is_empty() {
    let mut client = Node::shared().client();
    let (group, topic) = (client.new_group(), client.new_topic(1, &[]));
    let mut member = ShareConsumer::new(Node::shared(), &group, &topic);
    member.wait_for_partitions(1);

    assert_eq!(Consumer::new(Node::shared(), &group, &topic).beat().err(), Some(GroupIdNotFound));
    assert_eq!(Member::new(Node::shared(), &group).join().err(), Some(InconsistentGroupProtocol));
    assert_eq!(client.commit(&group, &topic.partition(0), 1), Err(GroupIdNotFound));
    assert_eq!(client.delete_group(&group), Err(NonEmptyGroup));

    member.leave().unwrap();
    assert_eq!(client.listed_group(&group), "share Empty");
    client.delete_group(&group).unwrap();
    assert_eq!(member.beat(), Err(GroupIdNotFound));
}
