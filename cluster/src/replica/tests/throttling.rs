//! The rate at which replicas are copied.

use std::time::Duration;

use crate::fixture::some_time;
use crate::replica::Throttle;

const SECOND: Duration = Duration::from_secs(1);

#[test]
fn what_has_moved_is_paid_for_at_the_rate_of_the_moment() {
    let (mut throttle, start) = (Throttle::default(), some_time().instant);
    assert_eq!(throttle.wait(1000, start), None);

    throttle.spend(5000);

    assert_eq!(throttle.wait(1000, start + SECOND), Some(4 * SECOND));
    assert_eq!(throttle.wait(4000, start + SECOND), Some(SECOND));
    assert_eq!(throttle.wait(4000, start + 2 * SECOND), None);
}

#[test]
fn a_long_rest_earns_only_a_short_burst() {
    let (mut throttle, start) = (Throttle::default(), some_time().instant);
    throttle.wait(1000, start);
    throttle.wait(1000, start + 3600 * SECOND);

    throttle.spend(1250);

    assert_eq!(throttle.wait(1000, start + 3600 * SECOND), Some(SECOND));
}
