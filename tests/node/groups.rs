//! Classic groups: joining, syncing, leaving, static members, time-outs and administration.

use kafka_protocol::ResponseError::*;
use kafka_protocol::messages::{DescribeGroupsRequest, FindCoordinatorRequest, GroupId, ListGroupsRequest};

use crate::client::*;
use crate::fixture::{NODE_ID, Node, skip_on_kafka, wait_until};

/// Soon over, and yet long enough for a member to get through a rebalance on a busy machine.
const SHORT_TIMEOUT_MS: i32 = 2000;

/// An administrator's connection to the shared node, and a new group there.
fn new_group() -> (Client, GroupId) {
    let mut admin = Node::shared().client();
    let group = admin.new_group();
    (admin, group)
}

fn member_of(group: &GroupId) -> Member {
    Member::new(Node::shared(), group)
}

fn assert_passes_any_bytes_through(protocol_type: &str) {
    const UNPARSABLE: &[u8] = b"\x00\x00\x7f\xff\xff\xff not a subscription";
    let (mut admin, group) = new_group();
    let mut member = member_of(&group).supporting(&["custom"], UNPARSABLE);
    member.join.protocol_type = text(protocol_type);

    assert_eq!(only(member.join().unwrap().members).metadata, UNPARSABLE);
    assert_eq!(member.sync(&[(member.id(), "not an assignment")]).unwrap(), "not an assignment");

    assert_eq!(only(admin.describe_group(&group).unwrap().members).member_metadata, UNPARSABLE);
}

#[test]
fn the_first_find_coordinator_succeeds_and_the_coordinator_serves_at_once() {
    skip_on_kafka!("Kafka's first answer is an error");
    let node = Node::running(&[]);
    let mut client = node.client();

    let found = only(
        client.call(&FindCoordinatorRequest::default().with_coordinator_keys(vec![text("g")])).coordinators,
    );

    assert_eq!((outcome(found.error_code), found.node_id.0), (Ok(()), NODE_ID));
    assert_eq!(client.all_committed(&text("g")), Ok(vec![]));
}

#[test]
fn a_new_member_is_first_given_an_id_and_then_leads_its_group() {
    let (_, group) = new_group();
    let mut member = member_of(&group);

    let first = member.client.call(&member.join);
    assert_eq!(outcome(first.error_code), Err(MemberIdRequired));
    assert!(first.member_id.starts_with(CLIENT_ID));

    member.join.member_id = first.member_id;
    let joined = member.join().unwrap();
    assert_eq!((joined.generation_id, joined.leader), (1, member.id()));
    assert_eq!(joined.protocol_name.as_deref(), Some("range"));
}

#[test]
fn a_second_member_triggers_a_rebalance_into_one_generation() {
    let (_, group) = new_group();
    let (mut leader, mut follower) = (member_of(&group).alone(), member_of(&group));

    let joining = follower.begin_join();
    leader.wait_for_rebalance();
    assert!(follower.client.is_kept_waiting());
    let (led, followed) = (leader.join().unwrap(), follower.finish_join(joining).unwrap());

    assert_eq!((led.generation_id, followed.generation_id), (2, 2));
    assert_eq!((led.leader, followed.leader), (leader.id(), leader.id()));
    assert_eq!((led.members.len(), followed.members.len()), (2, 0));
}

#[test]
fn a_followers_sync_waits_for_the_leaders_and_a_repeated_one_gets_the_same_bytes() {
    let (_, group) = new_group();
    let (mut leader, mut follower) = (member_of(&group).alone(), member_of(&group));
    leader.rebalance_with(&mut follower);

    let syncing = follower.client.send(&follower.sync_request(&[]));
    assert!(follower.client.is_kept_waiting());
    assert_eq!(leader.sync(&[(leader.id(), "left"), (follower.id(), "right")]).unwrap(), "left");

    assert_eq!(follower.client.receive(syncing).assignment, "right");
    assert_eq!(follower.sync(&[]).unwrap(), "right");
    assert_eq!(leader.sync(&[(leader.id(), "second thoughts")]).unwrap(), "left");
}

#[test]
fn a_waiting_sync_fails_with_empty_bytes_when_the_leader_leaves() {
    let (_, group) = new_group();
    let (mut leader, mut follower) = (member_of(&group).alone(), member_of(&group));
    leader.rebalance_with(&mut follower);
    let syncing = follower.client.send(&follower.sync_request(&[]));
    assert!(follower.client.is_kept_waiting());

    leader.leave().unwrap();

    let response = follower.client.receive(syncing);
    assert_eq!((outcome(response.error_code), response.assignment.len()), (Err(RebalanceInProgress), 0));
    assert_eq!(follower.join().unwrap().leader, follower.id());
}

#[test]
fn metadata_and_assignments_are_opaque() {
    assert_passes_any_bytes_through("connect");
}

#[test]
fn even_a_consumers_metadata_is_opaque() {
    skip_on_kafka!("Kafka fails the join, or never answers it");
    assert_passes_any_bytes_through("consumer");
}

#[test]
fn the_group_takes_a_protocol_that_all_support_and_refuses_a_member_with_none() {
    let (_, group) = new_group();
    let mut leader = member_of(&group).supporting(&["sticky", "range"], b"");
    leader.join().unwrap();

    let [led, _] = leader.rebalance_with(&mut member_of(&group).supporting(&["roundrobin", "range"], b""));

    assert_eq!(led.protocol_name.as_deref(), Some("range"));
    assert_eq!(member_of(&group).supporting(&["sticky"], b"").join(), Err(InconsistentGroupProtocol));
    let mut connector = member_of(&group);
    connector.join.protocol_type = text("connect");
    assert_eq!(connector.join(), Err(InconsistentGroupProtocol));
}

#[test]
fn a_follower_that_joins_again_starts_a_rebalance_only_with_new_metadata() {
    let (_, group) = new_group();
    let mut leader = member_of(&group).alone();
    let mut follower = leader.admit(member_of(&group));

    assert_eq!(follower.join().unwrap().generation_id, 2);
    assert_eq!(leader.heartbeat(), Ok(()));

    // As a cooperative consumer does once it has given up some partitions.
    let changed = subscription(&Topic::missing());
    let mut follower = follower.supporting(&["range"], &changed);
    let [led, _] = leader.rebalance_with(&mut follower);
    assert_eq!(led.generation_id, 3);
    assert!(led.members.iter().any(|member| member.metadata == changed));
}

#[test]
fn a_join_that_makes_no_sense_is_refused() {
    let (_, group) = new_group();
    let mut impostor = member_of(&group);
    impostor.join.member_id = text("never-given-out");

    assert_eq!(impostor.join(), Err(UnknownMemberId));
    assert_eq!(member_of(&text("")).join(), Err(InvalidGroupId));
    assert_eq!(member_of(&group).with_session_timeout_ms(1).join(), Err(InvalidSessionTimeout));
    assert_eq!(member_of(&group).with_session_timeout_ms(i32::MAX).join(), Err(InvalidSessionTimeout));
    assert_eq!(member_of(&group).supporting(&[], b"").join(), Err(InconsistentGroupProtocol));
}

#[test]
fn a_member_of_another_generation_or_one_that_left_is_refused() {
    let (mut admin, group) = new_group();
    let partition = admin.new_partition(&[]);
    let mut leader = member_of(&group).alone();
    let mut follower = leader.admit(member_of(&group));
    let try_all =
        |member: &mut Member| [member.heartbeat(), member.sync(&[]).map(drop), member.commit(&partition, 1)];

    follower.generation -= 1;
    assert_eq!(try_all(&mut follower), [Err(IllegalGeneration); 3]);

    follower.generation += 1;
    follower.leave().unwrap();
    assert_eq!(try_all(&mut follower), [Err(UnknownMemberId); 3]);
    assert_eq!(follower.leave(), Err(UnknownMemberId));
    assert_eq!(leader.heartbeat(), Err(RebalanceInProgress));
}

#[test]
fn a_silent_member_is_dropped_when_its_session_ends() {
    let (_, group) = new_group();
    let mut leader = member_of(&group).alone();
    let mut silent = leader.admit(member_of(&group).with_session_timeout_ms(SHORT_TIMEOUT_MS));

    leader.wait_for_rebalance();

    assert_eq!(only(leader.join().unwrap().members).member_id, leader.id());
    assert_eq!(silent.heartbeat(), Err(UnknownMemberId));
}

#[test]
fn a_member_that_does_not_rejoin_is_dropped_when_the_rebalance_times_out() {
    let (_, group) = new_group();
    let [mut stuck, mut newcomer] = [member_of(&group), member_of(&group)];
    stuck.join.rebalance_timeout_ms = SHORT_TIMEOUT_MS;
    newcomer.join.rebalance_timeout_ms = SHORT_TIMEOUT_MS;
    let mut stuck = stuck.alone();

    let joined = newcomer.join().unwrap();

    assert_eq!(only(joined.members).member_id, newcomer.id());
    assert_eq!(stuck.heartbeat(), Err(UnknownMemberId));
}

#[test]
fn a_static_member_comes_back_without_a_rebalance_and_fences_its_former_self() {
    let (_, group) = new_group();
    let mut leader = member_of(&group).alone();
    let mut former = leader.admit(member_of(&group).with_instance_id("pod-1"));

    let mut returned = member_of(&group).with_instance_id("pod-1");
    returned.join.protocols = former.join.protocols.clone();
    returned.join().unwrap();

    assert_eq!(returned.generation, former.generation);
    assert_eq!(returned.sync(&[]).unwrap(), "right");
    assert_eq!(leader.heartbeat(), Ok(()));
    assert_eq!(former.heartbeat(), Err(FencedInstanceId));
}

#[test]
fn a_static_leader_that_comes_back_is_told_to_skip_the_assignment() {
    let (_, group) = new_group();
    let former = member_of(&group).with_instance_id("pod-1").alone();

    let mut returned = member_of(&group).with_instance_id("pod-1");
    returned.join.protocols = former.join.protocols.clone();
    let joined = returned.join().unwrap();

    assert_eq!((joined.generation_id, joined.leader, joined.skip_assignment), (1, returned.id(), true));
    assert_eq!(returned.sync(&[]).unwrap(), "everything");
}

#[test]
fn an_administrator_removes_a_static_member_by_its_instance_id() {
    let (mut admin, group) = new_group();
    let mut member = member_of(&group).with_instance_id("pod-1").alone();

    assert_eq!(member_of(&group).with_instance_id("pod-2").leave(), Err(UnknownMemberId));
    assert_eq!(member_of(&group).with_instance_id("pod-1").leave(), Ok(()));

    assert_eq!(member.heartbeat(), Err(UnknownMemberId));
    assert_eq!(admin.group_state(&group), "Empty");
}

#[test]
fn a_description_follows_the_group_through_its_states() {
    let (mut admin, group) = new_group();
    let mut member = member_of(&group);

    member.join().unwrap();
    assert_eq!(admin.group_state(&group), "CompletingRebalance");

    member.sync(&[(member.id(), "everything")]).unwrap();
    let stable = admin.describe_group(&group).unwrap();
    assert_eq!(
        [&*stable.group_state, &stable.protocol_type, &stable.protocol_data],
        ["Stable", "consumer", "range"]
    );
    let described = only(stable.members);
    assert_eq!(
        [&*described.member_id, &described.client_id, &described.client_host],
        [&member.id(), CLIENT_ID, "/127.0.0.1"]
    );
    assert_eq!(described.member_assignment, "everything");

    member.admit(member_of(&group)).leave().unwrap();
    assert_eq!(admin.group_state(&group), "PreparingRebalance");

    member.leave().unwrap();
    assert_eq!(admin.group_state(&group), "Empty");
}

#[test]
fn an_unknown_group_is_dead_before_version_6_and_not_found_from_then_on() {
    let (mut admin, group) = new_group();

    let old =
        only(admin.call_at(5, &DescribeGroupsRequest::default().with_groups(vec![group.clone()])).groups);

    assert_eq!((outcome(old.error_code), old.group_state.as_str()), (Ok(()), "Dead"));
    assert_eq!(admin.describe_group(&group), Err(GroupIdNotFound));
}

#[test]
fn groups_are_listed_by_state_and_by_type() {
    let (mut admin, stable) = new_group();
    let empty = admin.new_group();
    member_of(&stable).alone();
    member_of(&empty).alone().leave().unwrap();
    let mut listed = |states: &[&str], types: &[&str]| {
        let request = ListGroupsRequest::default()
            .with_states_filter(states.iter().copied().map(text).collect())
            .with_types_filter(types.iter().copied().map(text).collect());
        let groups = admin.call(&request).groups;
        [&stable, &empty].map(|group| groups.iter().any(|listed| listed.group_id == *group))
    };

    assert_eq!(listed(&[], &[]), [true, true]);
    assert_eq!(listed(&["stable"], &[]), [true, false]);
    assert_eq!(listed(&["Empty"], &["Classic"]), [false, true]);
    assert_eq!(listed(&[], &["consumer"]), [false, false]);
}

#[test]
fn a_group_is_deleted_with_its_offsets_once_it_is_empty() {
    let (mut admin, group) = new_group();
    let partition = admin.new_partition(&[]);
    let mut member = member_of(&group).alone();
    member.commit(&partition, 7).unwrap();

    assert_eq!(admin.delete_group(&group), Err(NonEmptyGroup));
    member.leave().unwrap();
    assert_eq!(admin.delete_group(&group), Ok(()));

    assert_eq!(admin.committed_offset(&group, &partition), -1);
    assert_eq!(admin.delete_group(&group), Err(GroupIdNotFound));
}

#[test]
fn a_stable_group_carries_on_after_a_stop_and_after_a_kill() {
    let mut node = Node::running(&[]);
    let group = node.client().new_group();
    let mut leader = Member::new(&node, &group).alone();
    let mut follower = leader.admit(Member::new(&node, &group).with_instance_id("pod-1"));

    for come_back in [Node::restart, Node::kill_and_restart] {
        come_back(&mut node);
        (leader.client, follower.client) = (node.client(), node.client());
        leader.client.wait_for_coordinator(&group);

        assert_eq!((leader.heartbeat(), follower.heartbeat()), (Ok(()), Ok(())));
        assert_eq!(follower.sync(&[]).unwrap(), "right");
    }

    follower.leave().unwrap();
    assert_eq!(leader.join().unwrap().generation_id, 3);
}

#[test]
fn a_member_that_never_returns_after_a_restart_times_out() {
    let mut node = Node::running(&[]);
    let group = node.client().new_group();
    Member::new(&node, &group).with_session_timeout_ms(SHORT_TIMEOUT_MS).alone();

    node.kill_and_restart();

    let mut admin = node.client();
    admin.wait_for_coordinator(&group);
    wait_until("the member to be dropped", || admin.describe_group(&group).unwrap().members.is_empty());
}

#[test]
fn members_that_arrive_within_the_initial_delay_share_the_first_generation_up_to_the_groups_limit() {
    let node = Node::running(&[("group.initial.rebalance.delay.ms", "1500"), ("group.max.size", "2")]);
    let group = node.client().new_group();
    let mut members = [(); 2].map(|()| Member::new(&node, &group));

    let joins = members.each_mut().map(Member::begin_join);

    for (member, joining) in members.iter_mut().zip(joins) {
        assert_eq!(member.finish_join(joining).unwrap().generation_id, 1);
    }
    assert_eq!(Member::new(&node, &group).join(), Err(GroupMaxSizeReached));
}
