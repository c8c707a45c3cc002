//! The control batches that end transactions.

use super::*;
use crate::ProducerId;

const COMMIT: Marker = Marker {
    producer_id: ProducerId(7),
    producer_epoch: 3,
    coordinator_epoch: 0x0102_0304,
    outcome: Outcome::Commit,
};

fn control(key: &[u8], value: &[u8]) -> Option<Marker> {
    let mut builder = BatchBuilder::new().producer(ProducerId(7), 3, -1).control();
    builder.push(NOW, Some(key), Some(value));
    Batch::parse(&builder.finish().to_bytes()).unwrap().marker()
}

#[test]
fn a_marker_is_one_record_in_kafkas_layout() {
    for (outcome, kind) in [(Outcome::Abort, 0), (Outcome::Commit, 1)] {
        let marker = Marker { outcome, ..COMMIT };
        let bytes = marker.to_batch(NOW).to_bytes();
        let batch = Batch::parse(&bytes).unwrap();

        assert_eq!(bytes[ATTRIBUTES..][..2], [0, 0x30]);
        assert_eq!(bytes[HEADER_LEN..], [32, 0, 0, 0, 8, 0, 0, 0, kind, 12, 0, 0, 1, 2, 3, 4, 0]);
        assert_eq!(
            (batch.header().base_sequence, batch.verify_crc(), batch.marker()),
            (-1, Ok(()), Some(marker))
        );
    }
}

#[test]
fn a_later_version_of_a_marker_is_read_as_far_as_it_is_known() {
    assert_eq!(control(&[0, 1, 0, 1, 9], &[0, 1, 1, 2, 3, 4, 9]), Some(COMMIT));
}

#[test]
fn nothing_else_is_taken_for_a_marker() {
    let marker = COMMIT.to_batch(NOW).to_bytes();
    let emptied = patched(&marker[..HEADER_LEN], RECORD_COUNT, &[0; 4]);
    for batch in [patched(&marker, ATTRIBUTES, &[0, 0x10]), emptied] {
        assert_eq!(Batch::parse(&batch).unwrap().marker(), None);
    }
    assert_eq!(control(&[0, 0, 0, 2], &[0; 6]), None);
    assert_eq!((control(&[0], &[0; 6]), control(&[0; 4], &[0; 5])), (None, None));
}
