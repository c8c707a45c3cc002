//! The settings of ACLs and quotas.

use super::notation::*;
use crate::settings::setting::Setting;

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
}

without_effect! {
    /// No effect: controller listeners always open at once, and serve only super users until the ACLs have loaded.
    EARLY_START = [
        list("early.start.listeners"),
    ];
}
