//! DescribeClientQuotas, and this node's part in AlterClientQuotas.

use std::collections::BTreeMap;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::describe_client_quotas_request::ComponentData;
use kafka_protocol::messages::describe_client_quotas_response::{EntityData, EntryData, ValueData};
use kafka_protocol::messages::*;
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::quota::{self, Entity, QuotaKind, Quotas};

use super::changes::Audited;
use super::undecided::{Cause, Undecided, failed, nested};
use super::{Answer, Call};
use crate::network::Hangup;
use crate::world::tasks;

const EXACT: i8 = 0;
const DEFAULT: i8 = 1;
const ANY: i8 = 2;

/// For each type that an entity must have, its name, or `None` for any.
type Wanted<'a> = BTreeMap<&'a str, Option<String>>;

impl Answer for DescribeClientQuotasRequest {
    async fn answer(self, call: &Call<'_>) -> Result<DescribeClientQuotasResponse, Hangup> {
        let image = call.node.view().image.clone();
        let described = match call.authorize(Operation::DescribeConfigs, Resource::Cluster) {
            Ok(()) => tasks::blocking(move || describe(&self, image.quotas())).await,
            Err(denial) => Err(Cause::denied(denial)),
        };
        Ok(match described {
            Ok(entries) => {
                DescribeClientQuotasResponse::default().with_error_message(None).with_entries(Some(entries))
            }
            Err(cause) => failed!(DescribeClientQuotasResponse, cause).with_entries(None),
        })
    }
}

fn describe(request: &DescribeClientQuotasRequest, quotas: &Quotas) -> Result<Vec<EntryData>, Cause> {
    let wanted = wanted(&request.components)?;
    let fits = |entity: &Entity| {
        let has = |(kind, name): (&&str, &Option<String>)| {
            entity.part(kind).is_some_and(|own| name.as_deref().is_none_or(|name| name == own))
        };
        wanted.iter().all(has) && (!request.strict || entity.parts().count() == wanted.len())
    };
    let found: Vec<_> = quotas.iter().filter(|(entity, ..)| fits(entity)).collect();
    Ok(found.chunk_by(|a, b| a.0 == b.0).map(entry).collect())
}

fn wanted(components: &[ComponentData]) -> Result<Wanted<'_>, Cause> {
    let mut wanted = Wanted::new();
    for component in components {
        let kind = component.entity_type.as_str();
        if !Entity::TYPES.contains(&kind) {
            // Kafka takes a type that it does not know for one of a later release.
            let error = if kind.is_empty() {
                ResponseError::InvalidRequest
            } else {
                ResponseError::UnsupportedVersion
            };
            return Err(Cause { error, message: "There are quotas only for user, client-id and ip.".into() });
        }
        let name = match (component.match_type, component._match.as_deref()) {
            (EXACT, Some(name)) if kind == "ip" => {
                Some(name.parse().map_or_else(|_| name.into(), Entity::spelled))
            }
            (EXACT, Some(name)) => Some(name.into()),
            (DEFAULT, None) => Some(String::new()),
            (ANY, None) => None,
            _ => {
                return Err(Cause::invalid(&"An exact match has a name, and the two other kinds have none."));
            }
        };
        if wanted.insert(kind, name).is_some() {
            return Err(Cause::invalid(&"A filter has each type at most once."));
        }
    }
    if wanted.contains_key("ip") && wanted.len() > 1 {
        return Err(Cause::invalid(&"No entity has an ip together with a user or a client id."));
    }
    Ok(wanted)
}

fn entry(quotas: &[(&Entity, QuotaKind, f64)]) -> EntryData {
    let parts = quotas[0].0.parts().map(|(kind, name)| {
        let name = (!name.is_empty()).then(|| name.to_owned().into());
        EntityData::default().with_entity_type(kind.into()).with_entity_name(name)
    });
    let values = quotas
        .iter()
        .map(|&(_, kind, value)| ValueData::default().with_key(kind.key().into()).with_value(value));
    EntryData::default().with_entity(parts.collect()).with_values(values.collect())
}

impl Undecided for AlterClientQuotasRequest {
    fn entries(&self) -> usize {
        nested(&self.entries, |entry| entry.entity.len() + entry.ops.len())
    }

    fn undecided(&self, cause: &Cause) -> AlterClientQuotasResponse {
        let results = self.entries.iter().map(|entry| {
            quota::result_for(entry)
                .with_error_code(cause.error.code())
                .with_error_message(Some(cause.message.clone()))
        });
        AlterClientQuotasResponse::default().with_entries(results.collect())
    }
}

impl Audited for AlterClientQuotasRequest {
    fn audit(&self, response: &AlterClientQuotasResponse, call: &Call<'_>) {
        let codes: BTreeMap<_, _> = response.entries.iter().map(|it| (whose(it), it.error_code)).collect();
        for entry in self.entries.iter().filter(|_| !self.validate_only) {
            let whose = whose(&quota::result_for(entry));
            let Some(&code) = codes.get(&whose) else { continue };
            for op in &entry.ops {
                let value = if op.remove { "none".to_owned() } else { op.value.to_string() };
                call.audit_outcome(
                    code,
                    Resource::Cluster,
                    format_args!("set {} to {value} for {whose}", op.key),
                );
            }
        }
    }
}

fn whose(result: &alter_client_quotas_response::EntryData) -> String {
    let parts = result.entity.iter().map(|part| match &part.entity_name {
        Some(name) => format!("{} {:?}", part.entity_type, name.as_str()),
        None => format!("the default {}", part.entity_type),
    });
    parts.collect::<Vec<_>>().join(" and ")
}
