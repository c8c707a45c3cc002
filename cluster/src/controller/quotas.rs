//! AlterClientQuotas.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::alter_client_quotas_request::{EntityData, EntryData, OpData};
use kafka_protocol::messages::{AlterClientQuotasRequest, AlterClientQuotasResponse};

use super::Controller;
use super::command::{Decide, distinct};
use super::refusal::{Refusal, code_and_message};
use crate::quota::{self, Entity, QuotaChange, QuotaKind};
use crate::records::Record;

const MAX_QUOTAS: usize = 1_000_000;
/// The longest string that version 0 of DescribeClientQuotas can carry.
const MAX_NAME_BYTES: usize = i16::MAX as usize;

impl Decide for AlterClientQuotasRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> AlterClientQuotasResponse {
        let entries = distinct(&self.entries, |&entry| {
            let mut parts: Vec<_> =
                entry.entity.iter().map(|it| (&it.entity_type, &it.entity_name)).collect();
            parts.sort();
            parts
        });
        let results = entries.into_iter().map(|(entry, repeated)| {
            let outcome = if repeated {
                Err(Refusal::invalid_request("The request names this entity more than once."))
            } else {
                controller.alter_quotas(entry)
            };
            let (code, message) = code_and_message(outcome);
            quota::result_for(entry).with_error_code(code).with_error_message(message)
        });
        AlterClientQuotasResponse::default().with_entries(results.collect())
    }

    fn is_dry_run(&self) -> bool {
        self.validate_only
    }
}

impl Controller {
    /// Makes all of an entity's changes, or none.
    fn alter_quotas(&mut self, entry: &EntryData) -> Result<(), Refusal> {
        let (entity, quotas) = (entity(&entry.entity)?, self.image.quotas());
        let mut records = Vec::new();
        for (op, repeated) in distinct(&entry.ops, |&op| &op.key) {
            if repeated {
                return Err(Refusal::invalid_request(format!("{:?} is given more than once.", &*op.key)));
            }
            let Some((kind, value)) = change(op, &entity)? else { continue };
            if quotas.get(entity.clone(), kind) == value {
                continue;
            }
            if value.is_some() && quotas.len() >= MAX_QUOTAS {
                let message = format!("A cluster may have {MAX_QUOTAS} quotas. Replace some with a default.");
                return Err(Refusal::new(ResponseError::PolicyViolation, message));
            }
            records.push(Record::Quota(QuotaChange { entity: entity.clone(), kind: kind.into(), value }));
        }
        self.check_room(records.iter().map(Record::encoded_len).sum())?;
        records.into_iter().for_each(|record| self.record(record));
        Ok(())
    }
}

fn entity(parts: &[EntityData]) -> Result<Entity, Refusal> {
    let mut entity = Entity::default();
    for part in parts {
        let name = part.entity_name.as_deref();
        if name.is_some_and(|name| name.is_empty() || name.len() > MAX_NAME_BYTES) {
            let message = format!("A name has 1 to {MAX_NAME_BYTES} bytes. For the default, give none.");
            return Err(Refusal::invalid_request(message));
        }
        let (field, name) = match part.entity_type.as_str() {
            "user" => (&mut entity.user, name.map(str::to_owned)),
            "client-id" => (&mut entity.client_id, name.map(str::to_owned)),
            "ip" => (&mut entity.ip, name.map(address).transpose()?),
            other => {
                let message = format!("There are quotas for user, client-id and ip, but not for {other:?}.");
                return Err(Refusal::invalid_request(message));
            }
        };
        if field.replace(name.unwrap_or_default()).is_some() {
            return Err(Refusal::invalid_request("An entity has each type at most once."));
        }
    }
    if entity.ip.is_some() == (entity.user.is_some() || entity.client_id.is_some()) {
        return Err(Refusal::invalid_request("An entity is a user, a client id, both, or else an ip."));
    }
    Ok(entity)
}

fn address(name: &str) -> Result<String, Refusal> {
    let refusal =
        |_| Refusal::invalid_request(format!("{name:?} is not an IP address. Host names are not looked up."));
    name.parse().map(Entity::spelled).map_err(refusal)
}

/// `None` for the removal of something that is no quota, which Kafka passes over too.
fn change(op: &OpData, entity: &Entity) -> Result<Option<(QuotaKind, Option<f64>)>, Refusal> {
    let mut kinds =
        QuotaKind::ALL.into_iter().filter(|&kind| (kind == QuotaKind::Connections) == entity.ip.is_some());
    let keys: Vec<_> = kinds.clone().map(QuotaKind::key).collect();
    match kinds.find(|kind| kind.key() == op.key.as_str()) {
        found if op.remove => Ok(found.map(|kind| (kind, None))),
        Some(kind) => Ok(Some((kind, Some(checked(kind, op.value)?)))),
        None => {
            let message = format!("This entity's quotas are {}, and not {:?}.", keys.join(", "), &*op.key);
            Err(Refusal::invalid_request(message))
        }
    }
}

fn checked(kind: QuotaKind, value: f64) -> Result<f64, Refusal> {
    let is_whole_up_to = |max: f64| value.fract() == 0.0 && value <= max;
    let (fits, wanted) = match kind {
        QuotaKind::Produce | QuotaKind::Fetch => {
            (is_whole_up_to(i64::MAX as f64), "a whole number of up to 63 bits")
        }
        QuotaKind::Connections => (is_whole_up_to(i32::MAX.into()), "a whole number of up to 31 bits"),
        QuotaKind::RequestTime | QuotaKind::Mutations => (value.is_finite(), "a number"),
    };
    if fits && value > 0.0 {
        return Ok(value);
    }
    Err(Refusal::invalid_request(format!("{} must be {wanted}, and above 0. It is {value}.", kind.key())))
}
