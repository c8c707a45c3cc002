//! Setting and describing quotas.

use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::describe_client_quotas_request::ComponentData;
use kafka_protocol::messages::{AlterClientQuotasRequest, DescribeClientQuotasRequest};

use super::{Client, Outcome, only, outcome, text};

/// Each part's type and name. No name stands for the default.
pub(crate) type Entity<'a> = &'a [(&'a str, Option<&'a str>)];

/// With no value, it removes the quota.
pub(crate) fn quota_request(entity: Entity, key: &str, value: Option<f64>) -> AlterClientQuotasRequest {
    let parts = entity.iter().map(|(kind, name)| {
        EntityData::default().with_entity_type(text(kind)).with_entity_name(name.map(text))
    });
    let op =
        OpData::default().with_key(text(key)).with_value(value.unwrap_or(0.0)).with_remove(value.is_none());
    let entry = EntryData::default().with_entity(parts.collect()).with_ops(vec![op]);
    AlterClientQuotasRequest::default().with_entries(vec![entry])
}

/// Asks for the entities that have at least these parts.
pub(crate) fn describe_quotas_request(entity: Entity) -> DescribeClientQuotasRequest {
    let components = entity.iter().map(|(kind, name)| {
        let match_type = if name.is_some() { 0 } else { 1 };
        ComponentData::default()
            .with_entity_type(text(kind))
            .with_match_type(match_type)
            .with_match(name.map(text))
    });
    DescribeClientQuotasRequest::default().with_components(components.collect())
}

impl Client {
    pub(crate) fn set_quota(&mut self, entity: Entity, key: &str, value: Option<f64>) -> Outcome {
        outcome(only(self.call(&quota_request(entity, key, value)).entries).error_code)?;
        self.let_kafka_catch_up();
        Ok(())
    }

    /// The values of all the quotas found, sorted.
    pub(crate) fn quotas(&mut self, request: &DescribeClientQuotasRequest) -> Outcome<Vec<f64>> {
        let response = self.call(request);
        outcome(response.error_code)?;
        let mut values: Vec<_> =
            response.entries.iter().flatten().flat_map(|it| &it.values).map(|it| it.value).collect();
        values.sort_by(f64::total_cmp);
        Ok(values)
    }
}
