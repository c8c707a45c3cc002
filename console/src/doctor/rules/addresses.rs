//! Advertised addresses that do not lead the caller to their brokers.

use ottla_client::Broker;

use crate::doctor::observation::Observation;
use crate::doctor::wording::{count, list};
use crate::doctor::{Finding, Kind, Report, Severity, Subject};

pub(super) fn judge(seen: &Observation, report: &mut Report) {
    for broker in &seen.brokers {
        let twin = seen.brokers.iter().find(|it| it.id < broker.id && it.address() == broker.address());
        let cause = match (seen.unreachable.get(&broker.id), twin) {
            (Some(cause), _) => cause.clone(),
            (None, Some(twin)) => format!("broker {} advertises the same address", twin.id),
            (None, None) => continue,
        };
        report.findings.push(unreachable(seen, broker, &cause));
    }
}

fn unreachable(seen: &Observation, broker: &Broker, cause: &str) -> Finding {
    let led = seen.topics.values().flat_map(|topic| {
        let led = topic.partitions.iter().filter(|(_, it)| it.after.leader == Some(broker.id));
        led.map(|(index, _)| format!("{}-{index}", topic.name))
    });
    let led: Vec<_> = led.collect();
    let loss = match led.len() {
        0 => String::new(),
        number => format!(" It leads {}: {}.", count(number, "partition"), list(&led)),
    };
    Finding {
        kind: Kind::UnreachableBroker,
        severity: Severity::Problem,
        subject: Subject::broker(broker.id),
        summary: format!(
            "Broker {} advertises {}, which does not reach it from here",
            broker.id,
            broker.address()
        ),
        evidence: format!(
            "The bootstrap server answers, but clients go on to the advertised address: {cause}.{loss}"
        ),
        remedy: format!(
            "Set advertised.listeners on broker {} to a host and port that its clients can reach, or open the way \
             to this one. Clients inside and outside a container network need a listener each.",
            broker.id
        ),
    }
}
