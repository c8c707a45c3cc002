//! The metadata log's file, through crashes and damage.

use std::io::IoSlice;

use fastrand::Rng;
use ottla_storage::disk::FakeDisk;

use super::*;
use crate::quorum::{Member, Role};
use crate::settings::Address;

const DIR: &str = "/data";
const PATH: &str = "/data/__cluster_metadata-0/metadata.log";

fn formatted(seed: u64) -> FakeDisk {
    let disk = FakeDisk::new(seed);
    bootstrap(&disk, DIR.as_ref(), Replica::default(), Membership::default(), Vec::new()).unwrap();
    disk.write_back();
    disk
}

fn open(disk: &FakeDisk) -> Result<MetadataLog, QuorumError> {
    MetadataLog::open(Arc::new(disk.clone()), DIR.as_ref())
}

fn damage_in(disk: &FakeDisk) -> Option<Damage> {
    match open(disk) {
        Err(QuorumError::Damaged { damage, .. }) => Some(damage),
        opened => opened.map(|_| None).unwrap(),
    }
}

fn bytes_of(disk: &FakeDisk) -> Vec<u8> {
    disk.read(PATH.as_ref()).unwrap()
}

fn write_at(disk: &FakeDisk, position: usize, bytes: &[u8]) {
    disk.open(PATH.as_ref()).unwrap().write_all_at(&[IoSlice::new(bytes)], position as u64).unwrap();
}

fn append_one(log: &mut MetadataLog) -> Result<u64, QuorumError> {
    let (hard_state, index) = (log.contents.hard_state, log.contents.last_index() + 1);
    log.append(
        hard_state,
        vec![Entry { index, term: hard_state.term, records: "records".into(), membership: None }],
    )?;
    Ok(index)
}

fn commit_one(log: &mut MetadataLog) {
    let index = append_one(log).unwrap();
    log.commit(index).unwrap();
}

fn snapshot_at_commit(contents: &Contents) -> Snapshot {
    let index = contents.hard_state.commit;
    let term = contents.entries_after(index - 1).first().map_or(contents.snapshot.term, |entry| entry.term);
    Snapshot { index, term, records: index.to_string().into(), ..contents.snapshot.clone() }
}

#[test]
fn a_committed_change_of_members_is_still_committed_after_a_power_cut() {
    for seed in 0..20 {
        let disk = formatted(seed);
        let mut log = open(&disk).unwrap();
        let (hard_state, index) = (log.contents.hard_state, log.contents.last_index() + 1);
        let address = Address { host: "host".to_owned(), port: 9093 };
        let membership = Some(Membership { founder: 1, ..Membership::default() }.with(Member::new(
            Replica::default(),
            Role::Voter,
            address,
        )));
        log.append(hard_state, vec![Entry { index, term: hard_state.term, membership, ..Entry::default() }])
            .unwrap();
        log.commit(index).unwrap();

        disk.power_cut();

        assert_eq!(open(&disk).unwrap().contents.hard_state.commit, index);
    }
}

#[test]
fn a_torn_tail_is_cut_wherever_it_ends() {
    let whole = formatted(0);
    let mut log = open(&whole).unwrap();
    commit_one(&mut log);
    let (kept, kept_len) = (log.contents.clone(), bytes_of(&whole).len());
    append_one(&mut log).unwrap();
    let bytes = bytes_of(&whole);

    for len in kept_len..bytes.len() {
        let disk = formatted(0);
        write_at(&disk, 0, &bytes[..len]);
        let mut log = open(&disk).unwrap();
        assert_eq!(log.contents, kept);
        commit_one(&mut log);
        assert_eq!(open(&disk).unwrap().contents, log.contents);
    }
}

#[test]
fn any_flipped_bit_in_what_was_committed_stops_the_node_and_is_left_as_it_is() {
    let disk = formatted(0);
    let mut log = open(&disk).unwrap();
    commit_one(&mut log);
    let index = append_one(&mut log).unwrap();
    let committed_len = bytes_of(&disk).len();
    log.commit(index).unwrap();
    let intact = bytes_of(&disk);

    for position in 0..committed_len {
        let mut damaged = intact.clone();
        damaged[position] ^= 1 << (position % 8);
        write_at(&disk, 0, &damaged);
        assert!(matches!(damage_in(&disk), Some(Damage::Checksum(_) | Damage::Foreign)), "byte {position}");
        assert_eq!(bytes_of(&disk), damaged);
    }
}

#[test]
fn a_frame_of_an_unknown_type_is_never_skipped() {
    const FIELD_15_IS_1: &[u8] = &[15 << 3, 1];
    let disk = formatted(0);
    let end = bytes_of(&disk).len();
    write_at(&disk, end, &[&frame::header(end as u64, 0, FIELD_15_IS_1), FIELD_15_IS_1].concat());
    assert_eq!(damage_in(&disk), Some(Damage::UnknownFrame(end)));
}

#[test]
fn a_commit_index_beyond_the_entries_is_refused_before_raft_sees_it() {
    let disk = formatted(0);
    open(&disk).unwrap().commit(2).unwrap();
    assert_eq!(damage_in(&disk), Some(Damage::Inconsistent));
}

#[test]
fn nothing_is_written_after_a_failed_sync() {
    let disk = formatted(0);
    let mut log = open(&disk).unwrap();
    disk.fail_next_sync();
    assert!(append_one(&mut log).is_err());
    disk.take_activity();
    assert!(append_one(&mut log).is_err());
    assert_eq!(disk.take_activity().calls, 0);
}

#[test]
fn a_snapshot_that_finds_no_room_is_put_off() {
    let disk = formatted(0);
    let mut log = open(&disk).unwrap();
    commit_one(&mut log);
    disk.set_free_bytes(Some(10));
    log.trim(snapshot_at_commit(&log.contents)).unwrap();
    assert_eq!(log.contents.snapshot.index, FIRST_INDEX);
    assert!(!log.wants_snapshot(1));

    disk.set_free_bytes(None);
    commit_one(&mut log);
    assert!(log.wants_snapshot(1));
}

/// What any voter's Raft might ask next, a follower's overwriting of its uncommitted tail included.
enum Step {
    Append(HardState, Vec<Entry>),
    Commit(u64),
    Trim(Snapshot),
}

impl Step {
    fn draw(rng: &mut Rng, contents: &Contents) -> Self {
        let (HardState { term, commit, .. }, last) = (contents.hard_state, contents.last_index());
        match rng.u8(..6) {
            0 => Self::Trim(snapshot_at_commit(contents)),
            1 | 2 => Self::Commit(rng.u64(commit..=last)),
            _ => {
                let (term, first, count) = (term + rng.u64(..2), rng.u64(commit..=last) + 1, rng.usize(..4));
                let entry = |index| Entry {
                    index,
                    term,
                    records: vec![rng.u8(..); rng.usize(..300)].into(),
                    membership: None,
                };
                let entries = (first..).take(count).map(entry).collect();
                Self::Append(HardState { term, vote: Some(rng.i32(0..3)), commit }, entries)
            }
        }
    }

    fn applied_to(&self, mut model: Contents) -> Contents {
        match self {
            Self::Commit(index) => model.hard_state.commit = *index,
            Self::Append(hard_state, entries) => {
                model.entries.retain(|old| entries.iter().all(|new| old.index < new.index));
                model.entries.extend(entries.clone());
                model.hard_state = *hard_state;
            }
            Self::Trim(snapshot) => {
                model.entries.retain(|entry| entry.index > snapshot.index);
                model.snapshot = snapshot.clone();
            }
        }
        model
    }

    fn run(self, log: &mut MetadataLog) -> Result<(), QuorumError> {
        match self {
            Self::Append(hard_state, entries) => log.append(hard_state, entries),
            Self::Commit(index) => log.commit(index),
            Self::Trim(snapshot) => log.trim(snapshot),
        }
    }
}

/// The commit index is the one thing that a power cut may take back.
fn durable_part(contents: &Contents) -> Contents {
    Contents { hard_state: HardState { commit: 0, ..contents.hard_state }, ..contents.clone() }
}

/// Runs one process until the disk fails it. `possible` holds each state that the next may find.
fn live(disk: &FakeDisk, rng: &mut Rng, possible: &mut Vec<Contents>) -> Result<(), QuorumError> {
    let mut log = open(disk).inspect_err(|error| {
        assert!(matches!(error, QuorumError::Read { .. } | QuorumError::Write { .. }), "{error}");
    })?;
    assert!(possible.contains(&durable_part(&log.contents)), "the log lost or invented something");
    for _ in 0..rng.u8(..12) {
        let before = log.contents.clone();
        let step = Step::draw(rng, &before);
        let (after, may_be_put_off) = (step.applied_to(before.clone()), matches!(step, Step::Trim(_)));
        *possible = vec![durable_part(&before), durable_part(&after)];
        step.run(&mut log)?;
        assert!(log.contents == after || may_be_put_off && log.contents == before);
    }
    *possible = vec![durable_part(&log.contents)];
    Ok(())
}

#[test]
fn what_was_stored_or_read_back_survives_kills_power_cuts_and_failed_syncs() {
    for seed in 0..300 {
        println!("seed {seed}");
        let (disk, mut rng) = (formatted(seed), Rng::with_seed(seed));
        let mut possible = vec![durable_part(&open(&disk).unwrap().contents)];
        for _ in 0..25 {
            match rng.u8(..8) {
                0 => disk.fail_next_sync(),
                1..=5 => disk.crash_after(rng.u64(..30)),
                _ => {}
            }
            let _crash = live(&disk, &mut rng, &mut possible);
            if rng.bool() { disk.kill() } else { disk.power_cut() }
        }
    }
}
