//! UpdateFeatures: a level rises once every node can run it, and never falls.

use std::time::Instant;

use kafka_protocol::ResponseError;
use kafka_protocol::messages::update_features_request::FeatureUpdateKey;
use kafka_protocol::messages::update_features_response::UpdatableFeatureResult;
use kafka_protocol::messages::{UpdateFeaturesRequest, UpdateFeaturesResponse};

use super::Controller;
use super::command::{Decide, distinct};
use super::refusal::{Refusal, code_and_message};
use crate::features;
use crate::records::{FeatureLevel, Record};

impl Decide for UpdateFeaturesRequest {
    fn decide(&self, controller: &mut Controller, _: Instant) -> UpdateFeaturesResponse {
        let (code, message) = code_and_message(controller.update_features(&self.feature_updates));
        // Older versions also answer for each feature, unless the request fails as a whole.
        let results = self.feature_updates.iter().filter(|_| code == 0).map(|update| {
            UpdatableFeatureResult::default().with_feature(update.feature.clone()).with_error_message(None)
        });
        UpdateFeaturesResponse::default()
            .with_error_code(code)
            .with_error_message(message)
            .with_results(results.collect())
    }

    fn is_dry_run(&self) -> bool {
        self.validate_only
    }
}

impl Controller {
    /// Makes all of the updates, or none.
    fn update_features(&mut self, updates: &[FeatureUpdateKey]) -> Result<(), Refusal> {
        let mut raised = Vec::new();
        for (update, repeated) in distinct(updates, |&update| update.feature.as_str()) {
            let (name, level) = (update.feature.as_str(), update.max_version_level);
            if repeated {
                return Err(Refusal::invalid_request(format!("The request names {name} more than once.")));
            }
            if level != self.image.feature_level(name) {
                self.check_level(name, level).map_err(|reason| {
                    let message = format!("Cannot set {name} to level {level}: {reason}.");
                    Refusal::new(ResponseError::InvalidUpdateVersion, message)
                })?;
                raised.push(FeatureLevel { name: name.to_owned(), level: level.into() });
            }
        }
        raised.into_iter().for_each(|feature| self.record(Record::FeatureLevel(feature)));
        Ok(())
    }

    fn check_level(&self, name: &str, level: i16) -> Result<(), String> {
        let current = self.image.feature_level(name);
        if level < current {
            return Err(format!("it is at level {current}, and Ottla does not downgrade features"));
        }
        if !features::is_supported(name, level) {
            return Err(format!("the version of Ottla on controller {} lacks that level", self.node.node_id));
        }
        // Fenced brokers count too, since they could not come back.
        match self.image.brokers().find(|broker| !features::can_run(&broker.features, name, level)) {
            Some(old) => Err(format!("broker {} lacks that level. Upgrade it, or unregister it", old.id)),
            None => Ok(()),
        }
    }
}
