//! The four codecs, from the producer and by a topic's `compression.type`.

use kafka_protocol::ResponseError::*;

use crate::client::*;
use crate::fixture::Node;

/// Large enough for several blocks in every framing.
fn sample() -> Batch {
    let values: Vec<_> = (0..200).map(|n| format!("record {n} ").repeat(100)).collect();
    let mut batch = Batch::of(&values);
    batch.records[1].key = Some("key".into());
    batch.records[2].headers = vec![("k".into(), None), ("k".into(), Some("v".into()))];
    batch.records[3].timestamp -= 1000;
    batch
}

#[test]
fn a_compressed_batch_is_stored_as_the_producer_sent_it() {
    let mut client = Node::shared().client();

    for codec in Codec::COMPRESSING {
        let partition = client.new_partition(&[]);
        let batch = Batch { leader_epoch: client.leader_epoch(&partition), ..sample().compressed(codec) };

        assert_eq!(client.produce(&partition, &batch), Ok(0), "{codec:?}");

        assert!(client.fetch(&partition, 0).partition().records == Some(batch.encode().into()), "{codec:?}");
    }
}

#[test]
fn a_topics_compression_type_recompresses_whatever_arrives() {
    let mut client = Node::shared().client();
    let sample = sample();
    let types = [
        ("uncompressed", Codec::None),
        ("gzip", Codec::Gzip),
        ("snappy", Codec::Snappy),
        ("lz4", Codec::Lz4),
        ("zstd", Codec::Zstd),
    ];

    for (compression_type, expected) in types {
        for sent in [Codec::None, Codec::Gzip, Codec::Zstd] {
            let partition = client.new_partition(&[("compression.type", compression_type)]);
            client.produce(&partition, &sample.clone().compressed(sent)).unwrap();

            let stored = only(client.fetch(&partition, 0).batches().unwrap());
            assert_eq!(stored.codec, expected, "sent as {sent:?}");
            assert!(stored.records == sample.records, "from {sent:?} to {expected:?}");
        }
    }
}

#[test]
fn a_recompressed_batch_is_still_known_as_a_duplicate() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[("compression.type", "zstd")]);
    let batch = sample().compressed(Codec::Lz4).sent_by(client.new_producer(), 0);

    assert_eq!(client.produce(&partition, &batch), Ok(0));
    assert_eq!(client.produce(&partition, &batch), Ok(0));

    let stored = only(client.fetch(&partition, 0).batches().unwrap());
    assert_eq!((stored.producer, stored.base_sequence), (batch.producer, 0));
}

#[test]
fn a_batch_that_outgrows_the_limit_when_recompressed_is_too_large() {
    let mut client = Node::shared().client();
    let partition =
        client.new_partition(&[("compression.type", "uncompressed"), ("max.message.bytes", "50000")]);

    assert_eq!(client.produce(&partition, &sample().compressed(Codec::Zstd)), Err(MessageTooLarge));
}

#[test]
fn records_are_checked_inside_a_compressed_batch() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);

    for codec in Codec::COMPRESSING {
        let miscounted = Batch { record_count: 1, codec, ..Batch::of(&["a", "b"]) };
        let far_ahead =
            Batch { max_timestamp: now_ms(), codec, ..Batch::at_times(&[now_ms(), 2 * now_ms()]) };

        assert_eq!(client.produce(&partition, &miscounted), Err(InvalidRecord), "{codec:?}");
        assert_eq!(client.produce(&partition, &far_ahead), Err(InvalidTimestamp), "{codec:?}");
    }
}

#[test]
fn bytes_that_do_not_inflate_are_refused() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);

    for codec in Codec::COMPRESSING {
        let bytes =
            Batch::of(&["a"]).compressed(codec).encode_around(b"\x20 these bytes were never compressed");

        assert!(client.produce_bytes(&partition, bytes).is_err(), "{codec:?}");
    }
    assert_eq!(client.offsets(&partition), 0..0);
}

#[test]
fn zstd_needs_produce_version_7() {
    let mut client = Node::shared().client();
    let partition = client.new_partition(&[]);
    let request = produce_request(&partition, &Batch::of(&["a"]).compressed(Codec::Zstd));

    assert_eq!(client.call_at(6, &request).base_offset(), Err(UnsupportedCompressionType));
    assert_eq!(client.call_at(7, &request).base_offset(), Ok(0));
}
