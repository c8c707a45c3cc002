//! The settings of ACLs and quotas.

use super::notation::*;
use crate::settings::setting::{Range, Setting};

const STANDARD_AUTHORIZER: &str = "org.apache.kafka.metadata.authorizer.StandardAuthorizer";
const NO_OTHER_AUTHORIZER: &str = "Ottla cannot run Java classes. For ACLs, use \
                                   org.apache.kafka.metadata.authorizer.StandardAuthorizer";

settings! {
    ACCESS:
    /// Turns ACLs on. Unless it is set, every client may do everything.
    AUTHORIZER_CLASS_NAME = string("authorizer.class.name").only(&[STANDARD_AUTHORIZER], NO_OTHER_AUTHORIZER);
    /// The principals that may do everything, as in `User:admin;User:node`. Those of the controllers belong here.
    SUPER_USERS = string("super.users");
    /// Whether a resource that no ACL matches is open to everyone, and not only to super users.
    ALLOW_EVERYONE_IF_NO_ACL_FOUND = boolean("allow.everyone.if.no.acl.found").default("false");
    /// How many windows a client's use is averaged over. It may use its quota for all but one of them at once.
    QUOTA_WINDOW_NUM = int("quota.window.num").at_least(1).default("11");
    /// The length of such a window, and the longest pause for request time or for connecting too fast.
    QUOTA_WINDOW_SIZE_SECONDS = int("quota.window.size.seconds").at_least(1).default("1");
    /// For how many windows a client may use `controller_mutation_rate` at once.
    CONTROLLER_QUOTA_WINDOW_NUM = int("controller.quota.window.num").at_least(1).default("11");
    /// The length of such a window.
    CONTROLLER_QUOTA_WINDOW_SIZE_SECONDS = int("controller.quota.window.size.seconds").at_least(1).default("1");
    /// The most new connections a second. Further ones wait to be accepted.
    MAX_CONNECTION_CREATION_RATE = int("max.connection.creation.rate").at_least(1).default("2147483647").dynamic();
    /// `max.connections.per.ip` for single addresses, as in `10.0.0.7:200,10.0.0.8:0`.
    MAX_CONNECTIONS_PER_IP_OVERRIDES = list("max.connections.per.ip.overrides").within(Range::AddressLimit).default("").dynamic();
}

without_effect! {
    /// No effect: controller listeners always open at once, and serve only super users until the ACLs have loaded.
    EARLY_START = [
        list("early.start.listeners"),
    ];
}
