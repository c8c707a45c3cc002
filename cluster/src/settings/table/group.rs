//! The settings of one group.

use super::membership;
use super::notation::*;
use crate::settings::setting::Setting;

settings! {
    ALL:
    CONSUMER_SESSION_TIMEOUT_MS =
        overriding(&membership::CONSUMER_SESSION_TIMEOUT_MS, "consumer.session.timeout.ms")
        .bounded_by(&membership::CONSUMER_MIN_SESSION_TIMEOUT_MS, &membership::CONSUMER_MAX_SESSION_TIMEOUT_MS);
    CONSUMER_HEARTBEAT_INTERVAL_MS =
        overriding(&membership::CONSUMER_HEARTBEAT_INTERVAL_MS, "consumer.heartbeat.interval.ms")
        .bounded_by(&membership::CONSUMER_MIN_HEARTBEAT_INTERVAL_MS, &membership::CONSUMER_MAX_HEARTBEAT_INTERVAL_MS);
    CONSUMER_ASSIGNMENT_INTERVAL_MS =
        overriding(&membership::CONSUMER_ASSIGNMENT_INTERVAL_MS, "consumer.assignment.interval.ms")
        .bounded_by(&membership::CONSUMER_MIN_ASSIGNMENT_INTERVAL_MS, &membership::CONSUMER_MAX_ASSIGNMENT_INTERVAL_MS);
    SHARE_SESSION_TIMEOUT_MS =
        overriding(&membership::SHARE_SESSION_TIMEOUT_MS, "share.session.timeout.ms")
        .bounded_by(&membership::SHARE_MIN_SESSION_TIMEOUT_MS, &membership::SHARE_MAX_SESSION_TIMEOUT_MS);
    SHARE_HEARTBEAT_INTERVAL_MS =
        overriding(&membership::SHARE_HEARTBEAT_INTERVAL_MS, "share.heartbeat.interval.ms")
        .bounded_by(&membership::SHARE_MIN_HEARTBEAT_INTERVAL_MS, &membership::SHARE_MAX_HEARTBEAT_INTERVAL_MS);
    SHARE_ASSIGNMENT_INTERVAL_MS =
        overriding(&membership::SHARE_ASSIGNMENT_INTERVAL_MS, "share.assignment.interval.ms")
        .bounded_by(&membership::SHARE_MIN_ASSIGNMENT_INTERVAL_MS, &membership::SHARE_MAX_ASSIGNMENT_INTERVAL_MS);
}
