//! Kafka's settings that stop the start when they ask for safety or security that Ottla does not give.

use super::notation::*;
use crate::settings::setting::Setting;

pub(super) const NO_REMOTE_STORAGE: &str = "Ottla has no remote storage. Remove the setting";
const NO_DELEGATION: &str =
    "Ottla has no delegation tokens. Remove the setting, and give their users SCRAM passwords";
pub(super) const NO_PLUG_INS: &str = "Ottla cannot run Java classes, so it would not do what this one does. Remove the \
                           setting only if that is acceptable";

/// Those of Kafka's classes that do what Ottla does by itself.
const RETRIEVERS: &[&str] = &[
    "org.apache.kafka.common.security.oauthbearer.DefaultJwtRetriever",
    "org.apache.kafka.common.security.oauthbearer.ClientCredentialsJwtRetriever",
    "org.apache.kafka.common.security.oauthbearer.FileJwtRetriever",
];
const VALIDATORS: &[&str] = &[
    "org.apache.kafka.common.security.oauthbearer.DefaultJwtValidator",
    "org.apache.kafka.common.security.oauthbearer.BrokerJwtValidator",
];

without_effect! {
    /// No effect: only the value that asks for nothing is accepted.
    REFUSED = [
        password("delegation.token.secret.key").only(&[], NO_DELEGATION),
        boolean("remote.log.storage.system.enable").only(&["false"], NO_REMOTE_STORAGE),
        class("alter.config.policy.class.name").only(&[], NO_PLUG_INS),
        class("client.quota.callback.class").only(&[], NO_PLUG_INS),
        class("create.topic.policy.class.name").only(&[], NO_PLUG_INS),
        class("principal.builder.class").only(
            &["org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder"],
            NO_PLUG_INS,
        ),
        class("sasl.client.callback.handler.class").only(&[], NO_PLUG_INS),
        class("sasl.login.class").only(&[], NO_PLUG_INS),
        class("sasl.oauthbearer.jwt.retriever.class")
            .only(RETRIEVERS, NO_PLUG_INS),
        class("sasl.oauthbearer.jwt.validator.class")
            .only(VALIDATORS, NO_PLUG_INS),
        string("security.providers").only(&[], NO_PLUG_INS),
        class("ssl.engine.factory.class").only(&[], NO_PLUG_INS),
        string("ssl.provider").only(&["SunJSSE"], NO_PLUG_INS),
    ];
}
