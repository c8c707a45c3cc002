//! Reading batches back.

use super::*;
use crate::ProducerId;

#[test]
fn batches_end_with_the_first_that_is_cut_short() {
    let batch = batch_of(Codec::None, &[b"value"]);
    let three = batch.repeat(3);
    let sizes: Vec<_> = batches(&three[..three.len() - 1]).map(|it| it.map(|it| it.bytes().len())).collect();
    let cut_short = BatchError::Truncated { needed: batch.len(), available: batch.len() - 1 };
    assert_eq!(sizes, [Ok(batch.len()), Ok(batch.len()), Err(cut_short)]);
}

#[test]
fn zeroes_are_not_taken_for_an_old_format() {
    assert_eq!(BatchHeader::parse(&[0; 100]), Err(BatchError::BadLength(0)));
}

#[test]
fn a_length_must_cover_the_header() {
    for length in [48, -1, i32::MIN] {
        let mut batch = batch_of(Codec::None, &[b"value"]).to_vec();
        batch[LENGTH..][..4].copy_from_slice(&length.to_be_bytes());
        assert_eq!(BatchHeader::parse(&batch), Err(BatchError::BadLength(length)));
    }
}

#[test]
fn the_last_sequence_wraps_to_zero() {
    for (base, last) in [(-1, -1), (0, 2), (i32::MAX - 2, i32::MAX), (i32::MAX - 1, 0), (i32::MAX, 1)] {
        let mut builder = BatchBuilder::new().producer(ProducerId(1), 0, base);
        (0..3).for_each(|_| builder.push(NOW, None, None));
        assert_eq!(builder.finish().header().last_sequence(), last);
    }
}

#[test]
fn a_look_up_by_time_is_exact_inside_a_compressed_batch() {
    for codec in Codec::ALL {
        let bytes = batch_at(codec, &[Timestamp(10), Timestamp(30), Timestamp(20)]);
        let first_from = |time| {
            Batch::parse(&bytes).unwrap().for_each_timestamp(MIB, |offset, timestamp| {
                if timestamp.0 >= time { ControlFlow::Break(offset) } else { ControlFlow::Continue(()) }
            })
        };
        assert_eq!(first_from(15), Ok(Some(Offset(1))));
        assert_eq!(first_from(31), Ok(None));
    }
}

#[test]
fn reading_is_capped_too() {
    let bytes = batch_of(Codec::Zstd, &[&vec![0; 2 * MIB]]);
    let read = Batch::parse(&bytes).unwrap().for_each_record(MIB, |_| ControlFlow::Break(()));
    assert_eq!(read, Err(BatchError::TooLargeInflated { limit: MIB }));
}

#[test]
fn an_emptied_batch_keeps_its_offsets() {
    for codec in Codec::ALL {
        let emptied = patched(&with_body(&batch_at(codec, &[NOW; 3]), codec, &[]), RECORD_COUNT, &[0; 4]);
        assert_eq!(BatchHeader::parse(&emptied).unwrap().next_offset(), Offset(3));
        assert_eq!(records_of(&emptied), Ok(vec![]));
    }
}

#[test]
fn a_visitor_may_read_another_batch() {
    let (outer, inner) = (batch_of(Codec::Zstd, &[b"outer", b"outer"]), batch_of(Codec::Zstd, &[b"inner"]));
    let read = Batch::parse(&outer).unwrap().for_each_record(MIB, |record| {
        assert_eq!(records_of(&inner).unwrap().len(), 1);
        assert_eq!(record.value, Some(&b"outer"[..]));
        ControlFlow::<()>::Continue(())
    });
    assert_eq!(read, Ok(None));
}
