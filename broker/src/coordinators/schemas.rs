//! The keeper of the Schema Registry's subjects, on `_schemas`.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Instant;

use ottla_cluster::image::SCHEMAS_TOPIC;
use ottla_cluster::settings::BrokerSettings;
use ottla_coordinator::{RecordError, StateRecord, split_into_batches};
use ottla_protocol::ProducerId;
use ottla_registry::subjects::{Record, Registry};

use super::{Coordinator, StepOf};
use crate::throttle::LogThrottle;

#[derive(Default)]
pub(crate) struct SchemaShard {
    /// Requests are decided on it outside the shard's lock.
    pub registry: Arc<Registry>,
    warnings: LogThrottle,
}

impl SchemaShard {
    /// Stores what was decided on `base`, unless the registry has changed since.
    pub(crate) fn advance(
        &mut self,
        step: &mut StepOf<Self>,
        base: &Arc<Registry>,
        records: Vec<Record>,
        next: Registry,
    ) -> bool {
        let is_current = Arc::ptr_eq(&self.registry, base);
        if is_current {
            store(step, records);
            self.registry = Arc::new(next);
        }
        is_current
    }
}

impl Coordinator for SchemaShard {
    const TOPIC: &str = SCHEMAS_TOPIC;
    type Settings = ();
    type Reply = Infallible;
    type Call = Infallible;

    fn settings(_: &BrokerSettings) -> &() {
        &()
    }

    fn new(_: u64) -> Self {
        Self::default()
    }

    /// Any client may have written to the topic before it was ours, so no record may keep it from loading.
    fn replay(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<(), RecordError> {
        if let Err(cause) = Arc::make_mut(&mut self.registry).replay(key, value) {
            let (key, cause) = (String::from_utf8_lossy(key), cause.to_string());
            let [key, cause] = [&*key, &*cause].map(|text| &text[..text.floor_char_boundary(200)]);
            self.warnings.warn(format_args!("Skipping the record {key:?} of {SCHEMAS_TOPIC}: {cause:?}"));
        }
        Ok(())
    }

    /// Other registries take no notice of transactions either.
    fn replay_pending(&mut self, _: ProducerId, key: &[u8], value: Option<&[u8]>) -> Result<(), RecordError> {
        self.replay(key, value)
    }

    /// The registry that this one takes over from may have deleted its newest schemas.
    fn finish_loading(&mut self, step: &mut StepOf<Self>) {
        store(step, Arc::make_mut(&mut self.registry).keep_highest_id());
    }

    fn next_deadline(&self) -> Option<Instant> {
        None
    }

    fn on_deadline(&mut self, _: &mut StepOf<Self>) {}
}

fn store(step: &mut StepOf<SchemaShard>, records: impl IntoIterator<Item = Record>) {
    let records = records.into_iter().map(|Record { key, value }| StateRecord { key, value });
    step.batches = split_into_batches(records, step.max_batch_bytes);
}
