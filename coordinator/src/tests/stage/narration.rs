//! Puts requests, responses and records into words.

use std::fmt::Display;
use std::mem;
use std::time::Duration;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_groups_response::DescribedGroup;
use kafka_protocol::messages::offset_fetch_response::OffsetFetchResponseGroup;
use kafka_protocol::messages::*;
use ottla_cluster::image::Image;
use ottla_protocol::wire::{ConsumerSubscription, read_assignment, subscribed_topics};
use uuid::Uuid;
use uuid::fmt::Hyphenated;

use super::consumers;
use crate::StateRecord;
use crate::records::Record;
use crate::text::clip;

#[derive(Default)]
pub(super) struct Narrator {
    text: String,
    last_time: Option<Duration>,
    /// The random parts of member ids, which are shown by their place in this list.
    uuids: Vec<Uuid>,
}

impl Narrator {
    pub(super) fn say(&mut self, time: Duration, who: &str, what: impl Display) {
        let clock = if self.last_time.replace(time) == Some(time) { String::new() } else { clock(time) };
        let what = self.shorten_ids(&what.to_string());
        self.text += &format!("{clock:>11}  {:<6} {}\n", clip(who, 6), what.trim_end());
    }

    pub(super) fn note(&mut self, text: impl Display) {
        self.text += &format!("-- {text}\n");
    }

    pub(super) fn take(&mut self) -> String {
        self.last_time = None;
        mem::take(&mut self.text)
    }

    fn shorten_ids(&mut self, mut line: &str) -> String {
        let mut short = String::new();
        while let Some((before, after)) = line.split_once('-') {
            short += before;
            let Some(uuid) = after.get(..Hyphenated::LENGTH).and_then(|text| Uuid::try_parse(text).ok())
            else {
                short += "-";
                line = after;
                continue;
            };
            if !self.uuids.contains(&uuid) {
                self.uuids.push(uuid);
            }
            short += &format!("#{}", self.uuids.iter().take_while(|&&seen| seen != uuid).count() + 1);
            line = &after[Hyphenated::LENGTH..];
        }
        short + line
    }
}

fn clock(time: Duration) -> String {
    match time.as_secs() {
        secs @ ..3600 => format!("{}:{:02}", secs / 60, secs % 60),
        secs => format!("day {} {:02}:{:02}", secs / 86_400, secs / 3600 % 24, secs / 60 % 60),
    }
}

pub(super) fn list<T>(items: &[T], show: impl FnMut(&T) -> String) -> String {
    format!("[{}]", items.iter().map(show).collect::<Vec<_>>().join(", "))
}

pub(super) fn outcome(code: i16) -> String {
    ResponseError::try_from_code(code).map_or("ok".to_owned(), |error| format!("{error:?}"))
}

pub(super) fn who(member_id: &str, instance_id: Option<&str>) -> String {
    match (member_id, instance_id) {
        ("", None) => "no id".to_owned(),
        ("", Some(instance_id)) => format!("instance {instance_id}"),
        (id, _) => id.to_owned(),
    }
}

fn bytes(bytes: &[u8]) -> String {
    if let Some((partitions, _)) = read_assignment(bytes) {
        return consumers::named(&partitions);
    }
    if bytes.len() > 40 { format!("{} bytes", bytes.len()) } else { format!("\"{}\"", bytes.escape_ascii()) }
}

fn metadata(metadata: &[u8]) -> String {
    let Some(topics) = subscribed_topics(metadata) else { return bytes(metadata) };
    if let Some(cooperative) = ConsumerSubscription::read(metadata).filter(|it| it.version > 0) {
        return format!("holding {}", consumers::named(&cooperative.owned));
    }
    // The version, the count of topics and two lengths.
    match &metadata[12 + topics[0].len()..] {
        [] => topics[0].clone(),
        user_data => format!("{} {}", topics[0], bytes(user_data)),
    }
}

pub(super) fn joining(request: &JoinGroupRequest) -> String {
    let offers = list(&request.protocols, |offer| format!("{}: {}", offer.name, metadata(&offer.metadata)));
    format!("> JoinGroup with {} {offers}", who(&request.member_id, request.group_instance_id.as_deref()))
}

pub(super) fn joined(response: &JoinGroupResponse) -> String {
    let JoinGroupResponse { generation_id, member_id, leader, .. } = response;
    if response.error_code != 0 {
        return format!("< JoinGroup {} for {}", outcome(response.error_code), who(member_id, None));
    }
    let role = if member_id == leader {
        let members =
            list(&response.members, |member| format!("{}: {}", member.member_id, metadata(&member.metadata)));
        format!("leads {members}{}", if response.skip_assignment { ", and is to skip assigning" } else { "" })
    } else {
        assert!(response.members.is_empty());
        if leader.is_empty() { "has no leader".to_owned() } else { format!("follows {leader}") }
    };
    format!(
        "< generation {generation_id} by {}: {member_id} {role}",
        response.protocol_name.as_ref().unwrap()
    )
}

pub(super) fn syncing(request: &SyncGroupRequest) -> String {
    let shares =
        list(&request.assignments, |share| format!("{}: {}", share.member_id, bytes(&share.assignment)));
    format!("> SyncGroup {}", if request.assignments.is_empty() { "" } else { &shares })
}

pub(super) fn synced(response: &SyncGroupResponse) -> String {
    if response.error_code == 0 {
        return format!("< assigned {}", bytes(&response.assignment));
    }
    assert!(response.assignment.is_empty());
    format!("< SyncGroup {}", outcome(response.error_code))
}

pub(super) fn committing(request: &OffsetCommitRequest) -> String {
    let offsets = list(&request.topics, |topic| {
        let partition = &topic.partitions[0];
        format!("{}-{} at {}", topic.name.as_str(), partition.partition_index, partition.committed_offset)
    });
    format!("> OffsetCommit in generation {} {offsets}", request.generation_id_or_member_epoch)
}

pub(super) fn fetched(group: &OffsetFetchResponseGroup) -> String {
    assert_eq!(group.error_code, 0);
    let partitions =
        group.topics.iter().flat_map(|topic| topic.partitions.iter().map(|p| (topic.name.as_str(), p)));
    list(&partitions.collect::<Vec<_>>(), |(topic, partition)| {
        assert_eq!(partition.error_code, 0);
        let mut text = format!("{topic}-{} at {}", partition.partition_index, partition.committed_offset);
        if partition.committed_leader_epoch != -1 {
            text += &format!(" in epoch {}", partition.committed_leader_epoch);
        }
        match partition.metadata.as_deref().expect("metadata is never null") {
            "" => text,
            metadata => format!("{text} with {}", bytes(metadata.as_bytes())),
        }
    })
}

pub(super) fn described(group: &DescribedGroup) -> String {
    if let Some(message) = &group.error_message {
        return format!("{} {}: {message}", group.group_state, outcome(group.error_code));
    }
    let members = list(&group.members, |member| {
        let (subscription, assignment) =
            (metadata(&member.member_metadata), bytes(&member.member_assignment));
        format!(
            "{} of {}{}: {subscription} {assignment}",
            member.member_id, member.client_id, member.client_host
        )
    });
    format!("{} {:?} {:?} {members}", group.group_state, group.protocol_type, group.protocol_data)
}

pub(super) fn record(image: &Image, record: &StateRecord) -> String {
    match Record::decode(&record.key, record.value.as_deref()).unwrap() {
        Record::Offset(key, Some(value)) => {
            format!("+ {} {}-{} at {}", key.group, key.topic, key.partition, value.offset)
        }
        Record::Offset(key, None) => format!("- {} {}-{}", key.group, key.topic, key.partition),
        Record::Group(id, Some(group)) => {
            let members =
                list(&group.members, |member| format!("{}: {}", member.id, bytes(member.assignment)));
            format!("+ {id} generation {} {members}", group.generation)
        }
        Record::Assigned(record) => consumers::record(image, record),
        Record::Group(id, None) => format!("- {id}"),
    }
}
