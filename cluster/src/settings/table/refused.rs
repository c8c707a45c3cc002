//! Kafka's settings that stop the start when they ask for safety or security that Ottla does not give.

use super::notation::*;
use crate::settings::setting::Setting;

pub(super) const NO_REMOTE_STORAGE: &str = "Ottla has no remote storage. Remove the setting";
const NO_SECURITY: &str = "Ottla has neither TLS nor SASL yet. Use PLAINTEXT, on a network that you trust";
const NO_PLUG_INS: &str = "Ottla cannot run Java classes, so it would not do what this one does. Remove the \
                           setting only if that is acceptable";

without_effect! {
    /// No effect: only the value that asks for nothing is accepted.
    REFUSED = [
        string("security.inter.broker.protocol").only(&["PLAINTEXT"], NO_SECURITY),
        boolean("remote.log.storage.system.enable").only(&["false"], NO_REMOTE_STORAGE),
        class("alter.config.policy.class.name").only(&[], NO_PLUG_INS),
        class("client.quota.callback.class").only(&[], NO_PLUG_INS),
        list("config.providers").only(&[], NO_PLUG_INS),
        class("create.topic.policy.class.name").only(&[], NO_PLUG_INS),
        class("principal.builder.class").only(
            &["org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder"],
            NO_PLUG_INS,
        ),
        class("sasl.client.callback.handler.class").only(&[], NO_PLUG_INS),
        class("sasl.login.callback.handler.class").only(&[], NO_PLUG_INS),
        class("sasl.login.class").only(&[], NO_PLUG_INS),
        class("sasl.oauthbearer.jwt.retriever.class")
            .only(&["org.apache.kafka.common.security.oauthbearer.DefaultJwtRetriever"], NO_PLUG_INS),
        class("sasl.oauthbearer.jwt.validator.class")
            .only(&["org.apache.kafka.common.security.oauthbearer.DefaultJwtValidator"], NO_PLUG_INS),
        class("sasl.server.callback.handler.class").only(&[], NO_PLUG_INS),
        string("security.providers").only(&[], NO_PLUG_INS),
        class("ssl.engine.factory.class").only(&[], NO_PLUG_INS),
    ];
}
