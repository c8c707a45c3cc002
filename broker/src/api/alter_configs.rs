//! AlterConfigs and IncrementalAlterConfigs: the controller decides on the resources that the caller may alter.

use kafka_protocol::messages::*;
use ottla_cluster::acl::{Operation, Resource};
use ottla_cluster::settings::DeadLetterSettings;
use ottla_protocol::wire::Api;

use super::describe_configs::{BROKER, GROUP, TOPIC};
use super::undecided::{Cause, failed};
use super::{Answer, Call, controller, dead_letter_setup, take_refused};
use crate::network::Hangup;
use crate::security;

/// The operation of IncrementalAlterConfigs that takes a setting away.
const DELETE: i8 = 1;

/// What a caller needs a permission on, to see or alter the settings of a resource.
pub(super) fn config_resource(resource_type: i8, name: &str) -> Resource<'_> {
    match resource_type {
        TOPIC => Resource::Topic(name),
        GROUP => Resource::Group(name),
        _ => Resource::Cluster,
    }
}

/// Each request comes with whether it drops the settings that it does not list, and whether an entry sets its value.
macro_rules! altering {
    ($($request:ty: $setting:ty => $result:ty, $replaces_all:literal, |$entry:pat_param| $sets:expr;)+) => {$(
        impl Answer for $request {
            async fn answer(mut self, call: &Call<'_>) -> Result<<Self as Api>::Response, Hangup> {
                let refused = take_refused(&mut self.resources, |it| {
                    call.authorize(Operation::AlterConfigs, config_resource(it.resource_type, &it.resource_name))?;
                    let mut of_group = it.configs.iter().filter(|_| it.resource_type == GROUP);
                    of_group.try_for_each(|set| dead_letter_setup::authorize(call, &set.name, set.value.as_deref()))
                });
                for group in self.resources.iter_mut().filter(|it| it.resource_type == GROUP) {
                    if group.configs.iter().any(|set| dead_letter_setup::needs_sponsor(&set.name)) {
                        let signature = <$setting>::default().with_name(DeadLetterSettings::SET_BY.into());
                        group.configs.retain(|set| set.name != signature.name);
                        group.configs.push(signature.with_value(Some(dead_letter_setup::sponsor(call))));
                    }
                }
                let mut refused: Vec<_> = refused.into_iter().map(|(it, error)| (it, Cause::denied(error))).collect();
                let own = (0..self.resources.len()).filter(|&place| {
                    let it = &self.resources[place];
                    it.resource_type == BROKER && it.resource_name.parse() == Ok(call.node.id().0)
                });
                let own: Vec<_> = own.collect();
                if own.len() > 1 {
                    // The controller compares names, so it would take "1" and "01", with their stores untried.
                    let twice = || Cause::invalid(&"Duplicate resource: the request names it more than once.");
                    refused.extend(own.iter().rev().map(|&place| (self.resources.remove(place), twice())));
                } else if let [own] = own[..] {
                    let changes = self.resources[own].configs.iter().map(|entry| {
                        let $entry = entry;
                        (entry.name.as_str(), entry.value.as_deref().filter(|_| $sets))
                    });
                    if let Err(fault) = security::try_stores(call.node, $replaces_all, changes.collect()).await {
                        refused.push((self.resources.remove(own), Cause::invalid(&fault)));
                    }
                }
                let mut response =
                    if self.resources.is_empty() { Default::default() } else { controller::decide(self, call).await };
                response.responses.extend(refused.into_iter().map(|(resource, cause)| {
                    failed!($result, cause)
                        .with_resource_type(resource.resource_type)
                        .with_resource_name(resource.resource_name)
                }));
                Ok(response)
            }
        }
    )+};
}

altering!(
    AlterConfigsRequest: alter_configs_request::AlterableConfig
        => alter_configs_response::AlterConfigsResourceResponse, true, |_| true;
    IncrementalAlterConfigsRequest: incremental_alter_configs_request::AlterableConfig
        => incremental_alter_configs_response::AlterConfigsResourceResponse, false, |it| it.config_operation != DELETE;
);
