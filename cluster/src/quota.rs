//! Quotas: the rates to which users, client ids and addresses are held, and which of them applies to a caller.

use std::net::IpAddr;

use imbl::OrdMap;
use kafka_protocol::messages::{alter_client_quotas_request, alter_client_quotas_response};
use prost::Message;

/// The name of an entity that stands for all that have no quota of their own.
const DEFAULT: &str = "";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, prost::Enumeration)]
pub enum QuotaKind {
    /// Bytes a second.
    Produce = 0,
    Fetch = 1,
    /// Percent of one thread.
    RequestTime = 2,
    /// Partitions created or deleted a second.
    Mutations = 3,
    /// New connections a second, from an address.
    Connections = 4,
}

impl QuotaKind {
    pub(crate) const ALL: [Self; 5] =
        [Self::Produce, Self::Fetch, Self::RequestTime, Self::Mutations, Self::Connections];

    pub fn key(self) -> &'static str {
        match self {
            Self::Produce => "producer_byte_rate",
            Self::Fetch => "consumer_byte_rate",
            Self::RequestTime => "request_percentage",
            Self::Mutations => "controller_mutation_rate",
            Self::Connections => "connection_creation_rate",
        }
    }
}

/// Whom a quota is for: a user, a client id, both, or an address. An empty name is the default.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Message)]
pub struct Entity {
    #[prost(string, optional, tag = "1")]
    pub user: Option<String>,
    #[prost(string, optional, tag = "2")]
    pub client_id: Option<String>,
    /// In the spelling of [`Entity::spelled`].
    #[prost(string, optional, tag = "3")]
    pub ip: Option<String>,
}

impl Entity {
    /// The types of its parts, as requests name them.
    pub const TYPES: [&str; 3] = ["user", "client-id", "ip"];

    pub fn part(&self, entity_type: &str) -> Option<&str> {
        self.parts().find_map(|(found, name)| (found == entity_type).then_some(name))
    }

    /// The type and name of each part that it has.
    pub fn parts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        let parts = Self::TYPES.into_iter().zip([&self.user, &self.client_id, &self.ip]);
        parts.filter_map(|(entity_type, name)| Some((entity_type, name.as_deref()?)))
    }

    /// The one spelling of an address.
    pub fn spelled(address: IpAddr) -> String {
        address.to_canonical().to_string()
    }
}

/// Sets one quota or, with no value, removes it.
#[derive(Clone, PartialEq, Message)]
pub(crate) struct QuotaChange {
    #[prost(message, required, tag = "1")]
    pub entity: Entity,
    #[prost(int32, tag = "2")]
    pub kind: i32,
    #[prost(double, optional, tag = "3")]
    pub value: Option<f64>,
}

/// The quota that holds for a caller.
#[derive(Debug, PartialEq)]
pub struct Allowance {
    /// The callers that have these parts share it. None of them is a default.
    pub shared_by: Entity,
    pub value: f64,
}

/// Values are kept as their bits, so that images can be compared.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Quotas(OrdMap<(Entity, QuotaKind), u64>);

impl Quotas {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// An entity's quotas come together.
    pub fn iter(&self) -> impl Iterator<Item = (&Entity, QuotaKind, f64)> {
        self.0.iter().map(|((entity, kind), &bits)| (entity, *kind, f64::from_bits(bits)))
    }

    /// The most specific quota. Any that names the user comes before any that does not.
    pub fn of_client(&self, kind: QuotaKind, user: &str, client_id: &str) -> Option<Allowance> {
        let spellings = |name| [Some(name), Some(DEFAULT), None];
        let mut candidates = spellings(user)
            .into_iter()
            .flat_map(|user| spellings(client_id).map(|client_id| (user, client_id)));
        let entity = |user: Option<&str>, client_id: Option<&str>| Entity {
            user: user.map(str::to_owned),
            client_id: client_id.map(str::to_owned),
            ip: None,
        };
        candidates.find_map(|(by_user, by_id)| {
            let value = self.get(entity(by_user, by_id), kind)?;
            Some(Allowance { shared_by: entity(by_user.and(Some(user)), by_id.and(Some(client_id))), value })
        })
    }

    pub fn of_address(&self, address: IpAddr) -> Option<Allowance> {
        let entity = |ip| Entity { ip: Some(ip), ..Entity::default() };
        let (own, kind) = (entity(Entity::spelled(address)), QuotaKind::Connections);
        let value = self.get(own.clone(), kind).or_else(|| self.get(entity(DEFAULT.into()), kind))?;
        Some(Allowance { shared_by: own, value })
    }

    pub(crate) fn get(&self, entity: Entity, kind: QuotaKind) -> Option<f64> {
        self.0.get(&(entity, kind)).copied().map(f64::from_bits)
    }

    /// `None` if the change is of a kind that this build does not know.
    pub(crate) fn apply(&mut self, change: &QuotaChange) -> Option<()> {
        let key = (change.entity.clone(), change.kind.try_into().ok()?);
        match change.value {
            Some(value) => self.0.insert(key, value.to_bits()),
            None => self.0.remove(&key),
        };
        Some(())
    }

    pub(crate) fn to_changes(&self) -> impl Iterator<Item = QuotaChange> {
        self.iter().map(|(entity, kind, value)| QuotaChange {
            entity: entity.clone(),
            kind: kind.into(),
            value: Some(value),
        })
    }
}

/// The part of the response that names an entry's entity.
pub fn result_for(entry: &alter_client_quotas_request::EntryData) -> alter_client_quotas_response::EntryData {
    let parts = entry.entity.iter().map(|part| {
        alter_client_quotas_response::EntityData::default()
            .with_entity_type(part.entity_type.clone())
            .with_entity_name(part.entity_name.clone())
    });
    alter_client_quotas_response::EntryData::default().with_entity(parts.collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_most_specific_quota_holds_and_a_default_is_not_shared() {
        let entity = |user: Option<&str>, client_id: Option<&str>| Entity {
            user: user.map(Into::into),
            client_id: client_id.map(Into::into),
            ip: None,
        };
        let (alice, app, default) = (Some("alice"), Some("app"), Some(DEFAULT));
        let weakest_first = [
            (entity(None, default), entity(None, app)),
            (entity(None, app), entity(None, app)),
            (entity(default, None), entity(alice, None)),
            (entity(default, default), entity(alice, app)),
            (entity(default, app), entity(alice, app)),
            (entity(alice, None), entity(alice, None)),
            (entity(alice, default), entity(alice, app)),
            (entity(alice, app), entity(alice, app)),
        ];
        let mut quotas = Quotas::default();

        for (value, (entity, shared_by)) in (1..).map(f64::from).zip(weakest_first) {
            quotas.apply(&QuotaChange { entity, kind: QuotaKind::Fetch.into(), value: Some(value) }).unwrap();

            assert_eq!(
                quotas.of_client(QuotaKind::Fetch, "alice", "app"),
                Some(Allowance { shared_by, value })
            );
            assert_eq!(quotas.of_client(QuotaKind::Produce, "alice", "app"), None);
        }
    }
}
