//! The HTTP listeners: their ports, guards, logins and limits, the health checks and the metrics.

mod acting;
mod guards;
mod health;
mod lag;
mod limits;
mod metrics;
mod ports;

use crate::client::Answer;

#[track_caller]
fn assert_refused(answer: &Answer, status: u16, remedy: &str) {
    assert_eq!((answer.status, &answer.json()["error_code"]), (status, &status.into()), "{answer:?}");
    assert!(answer.json()["message"].as_str().unwrap().contains(remedy), "{answer:?}");
}
