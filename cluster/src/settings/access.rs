//! Reads the settings of the authorizer and of quotas.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::time::Duration;

use super::error::{Excerpt, SettingsError};
use super::given::Given;
use super::layers::View;
use super::setting::items;
use super::table::access::*;
use crate::acl::Authorizer;

pub(super) fn authorizer(given: &Given) -> Result<Option<Authorizer>, SettingsError> {
    if given.get(&AUTHORIZER_CLASS_NAME).is_none_or(str::is_empty) {
        return Ok(None);
    }
    // Commas are taken: they are part of a certificate's name.
    let listed = given.get(&SUPER_USERS).unwrap_or_default().split(';').map(str::trim);
    let super_users = listed.filter(|user| !user.is_empty());
    if let Some(untyped) = super_users.clone().find(|user| !user.contains(':')) {
        let problem = format!("{} is not a principal. Write User:alice;User:bob", Excerpt::of(untyped));
        return Err(given.unusable(&SUPER_USERS, problem));
    }
    let allows_without_acls = given.get(&ALLOW_EVERYONE_IF_NO_ACL_FOUND);
    Ok(Some(Authorizer {
        super_users: super_users.map(str::to_owned).collect(),
        allows_without_acls: allows_without_acls.is_some_and(|flag| flag.eq_ignore_ascii_case("true")),
    }))
}

/// The quotas' part of [`BrokerSettings`](super::BrokerSettings).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QuotaSettings {
    pub window: Duration,
    /// For how long a quota may be used in advance.
    pub burst: Duration,
    pub mutation_burst: Duration,
    pub connections_per_second: Option<u32>,
    pub connections_by_address: BTreeMap<IpAddr, usize>,
}

impl QuotaSettings {
    pub(super) fn read(view: View<'_>) -> Self {
        let seconds = |setting| Duration::from_secs(view.number(setting));
        let (window, windows) = (seconds(&QUOTA_WINDOW_SIZE_SECONDS), view.number::<u32>(&QUOTA_WINDOW_NUM));
        let per_second = view.number(&MAX_CONNECTION_CREATION_RATE);
        Self {
            window,
            burst: window * (windows - 1),
            mutation_burst: seconds(&CONTROLLER_QUOTA_WINDOW_SIZE_SECONDS)
                * view.number::<u32>(&CONTROLLER_QUOTA_WINDOW_NUM),
            connections_per_second: (per_second < i32::MAX as u32).then_some(per_second),
            connections_by_address: items(view.text(&MAX_CONNECTIONS_PER_IP_OVERRIDES))
                .filter_map(address_limit)
                .collect(),
        }
    }
}

/// Reads `10.0.0.7:200`. An IPv6 address may be in brackets.
pub(super) fn address_limit(text: &str) -> Option<(IpAddr, usize)> {
    let (address, count) = text.rsplit_once(':')?;
    let address: IpAddr = address.trim().trim_matches(['[', ']']).parse().ok()?;
    Some((address.to_canonical(), count.trim().parse().ok()?))
}
