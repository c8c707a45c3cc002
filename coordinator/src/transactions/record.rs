//! Kafka's `TransactionLogKey` and `TransactionLogValue`.

use std::sync::Arc;

use ottla_protocol::batch::Outcome::{Abort, Commit};
use ottla_protocol::{ProducerId, Timestamp};

use super::transaction::{Partitions, Producer, State, Transaction, TransactionProtocol};
use crate::records::fields::{Reader, Writer};
use crate::{RecordError, StateRecord};

const TRANSACTION_LOG: i16 = 0;
const VERSION: i16 = 1;
const PREVIOUS_ID_TAG: usize = 0;
const NEXT_ID_TAG: usize = 1;
const PROTOCOL_TAG: usize = 2;
/// Ottla's own, far from Kafka's, whose readers skip it. Kafka keeps this in memory only, and so fences a producer
/// that repeats its InitProducerId at a new coordinator.
const PREVIOUS_EPOCH_TAG: usize = 10_000;
const BUMPING: i16 = 2;

pub(super) fn encode(id: &str, transaction: Option<&Transaction>) -> StateRecord {
    StateRecord {
        key: Writer::starting_with(TRANSACTION_LOG).string(id).finish(),
        value: transaction.map(write),
    }
}

pub(super) fn decode<'a>(
    key: &'a [u8],
    value: Option<&[u8]>,
) -> Result<(&'a str, Option<Transaction>), RecordError> {
    let mut key = Reader::new(key);
    match key.i16()? {
        TRANSACTION_LOG => Ok((key.string()?, value.map(Reader::new).map(read).transpose()?)),
        unknown => Err(RecordError::UnknownType(unknown)),
    }
}

fn write(transaction: &Transaction) -> Vec<u8> {
    let value = Writer::starting_with(VERSION)
        .i64(transaction.producer.id.0)
        .i16(transaction.producer.epoch)
        .millis(transaction.timeout)
        .raw(&[transaction.state.number()]);
    let value = write_partitions(value, &transaction.state);
    let tags = tags(transaction);
    let value = value.i64(transaction.updated_at.0).i64(transaction.started_at.0).varint(tags.len());
    tags.iter().fold(value, |value, (tag, field)| value.tagged_field(*tag, field)).finish()
}

fn write_partitions(value: Writer, state: &State) -> Writer {
    if *state == State::Empty {
        return value.varint(0);
    }
    value.list(state.by_topic(), |value, (topic, indexes)| {
        value.compact_string(topic).list(indexes, Writer::i32).no_tags()
    })
}

fn tags(transaction: &Transaction) -> Vec<(usize, Vec<u8>)> {
    let Transaction { producer, previous, protocol, .. } = *transaction;
    let next_id = Some(transaction.successor().id).filter(|&id| id != producer.id);
    let tags = [
        previous.map(|previous| (PREVIOUS_ID_TAG, previous.id.0.to_be_bytes().into())),
        next_id.map(|id| (NEXT_ID_TAG, id.0.to_be_bytes().into())),
        (protocol == TransactionProtocol::Bumping).then(|| (PROTOCOL_TAG, BUMPING.to_be_bytes().into())),
        previous.map(|previous| (PREVIOUS_EPOCH_TAG, previous.epoch.to_be_bytes().into())),
    ];
    tags.into_iter().flatten().collect()
}

fn read(mut value: Reader) -> Result<Transaction, RecordError> {
    value.version(VERSION)?;
    let producer = Producer { id: ProducerId(value.i64()?), epoch: value.i16()? };
    let timeout = value.millis()?;
    let [state] = value.array()?;
    let partitions = read_partitions(&mut value)?;
    let (updated_at, started_at) = (Timestamp(value.i64()?), Timestamp(value.i64()?));
    let (mut previous_id, mut previous_epoch, mut next_id, mut bumps) = (None, None, None, false);
    for _ in 0..value.varint()? {
        match value.tagged_field()? {
            (PREVIOUS_ID_TAG, mut field) => previous_id = Some(ProducerId(field.i64()?)),
            (NEXT_ID_TAG, mut field) => next_id = Some(ProducerId(field.i64()?)),
            (PROTOCOL_TAG, mut field) => bumps = field.i16()? >= BUMPING,
            (PREVIOUS_EPOCH_TAG, mut field) => previous_epoch = Some(field.i16()?),
            _ => {}
        }
    }
    let state = match state {
        0 => State::Empty,
        1 => State::Ongoing(partitions),
        2 => State::Preparing { outcome: Commit, partitions, next_id },
        3 => State::Preparing { outcome: Abort, partitions, next_id },
        4 => State::Complete(Commit),
        5 => State::Complete(Abort),
        _ => return Err(RecordError::Damaged("a transaction is in no known state")),
    };
    let previous = previous_id.zip(previous_epoch).map(|(id, epoch)| Producer { id, epoch });
    let protocol = TransactionProtocol::bumping_if(bumps);
    Ok(Transaction { producer, previous, state, protocol, timeout, started_at, updated_at })
}

fn read_partitions(value: &mut Reader) -> Result<Partitions, RecordError> {
    let topics: Vec<_> = value.list(|entry| {
        let topic = Arc::<str>::from(entry.compact_string()?);
        let indexes: Vec<_> = entry.list(Reader::i32)?;
        entry.first_tag()?;
        Ok(indexes.into_iter().map(move |index| (topic.clone(), index)))
    })?;
    Ok(topics.into_iter().flatten().collect())
}
