//! Groups that do not come to rest, or have members with nothing to do.

use std::time::Duration;

use ottla_client::GroupKind;

use crate::doctor::observation::{GroupWatch, Membership, Observation};
use crate::doctor::wording::{argument, count, list, member, time};
use crate::doctor::{Finding, Kind, Report, Severity, Subject};

/// Restarting one member of a cooperative group takes three.
const LOOP_REBALANCES: usize = 4;

pub(super) fn judge(seen: &Observation, group: &GroupWatch, patience: Duration, report: &mut Report) {
    // Members of a share group share partitions, and nobody stops when one comes or goes.
    if group.after.kind == GroupKind::Share {
        return;
    }
    let watched = time(seen.watched);
    if let Some(rebalances) = looping(&group.memberships) {
        let evidence = format!("It began at least {rebalances} rebalances in the {watched} watched.");
        report.findings.push(restless(group, "rebalances in a loop", &evidence));
    } else if group.memberships.iter().any(|it| it.is_settled) {
        report.findings.extend(surplus(seen, group));
    } else if seen.watched >= patience {
        let evidence = format!("It was never at rest in the {watched} watched.");
        report.findings.push(restless(group, "does not finish rebalancing", &evidence));
    } else {
        report
            .undecided
            .push(format!("Group {:?} was rebalancing for all the {watched} watched.", group.name()));
    }
}

/// How many rebalances began, if there were many, early and late, and not just as members were added or removed.
fn looping(samples: &[Membership]) -> Option<usize> {
    let steps = || samples.iter().zip(samples.iter().skip(1));
    let begins = |(before, after): (&Membership, &Membership)| {
        if before.is_settled {
            before != after
        } else {
            !after.is_settled && !before.members.is_subset(&after.members)
        }
    };
    let early = steps().take(samples.len() / 2).filter(|&step| begins(step)).count();
    let all = steps().filter(|&step| begins(step)).count();
    let some_came = steps().any(|(before, after)| !after.members.is_subset(&before.members));
    let some_went = steps().any(|(before, after)| !before.members.is_subset(&after.members));
    (all >= LOOP_REBALANCES && early > 0 && early < all && some_came == some_went).then_some(all)
}

fn restless(group: &GroupWatch, symptom: &str, evidence: &str) -> Finding {
    let members = [&group.after, &group.before].into_iter().map(|it| &it.members).find(|it| !it.is_empty());
    let members = members.map(|it| format!(" Among its members: {}.", list(it.iter().map(member))));
    Finding {
        kind: Kind::RebalanceLoop,
        severity: Severity::Problem,
        subject: Subject::group(group.name()),
        summary: format!("Group {:?} {symptom}", group.name()),
        evidence: format!("{evidence}{}", members.unwrap_or_default()),
        remedy: "Look in the members' logs for one that crashes, or that takes longer than max.poll.interval.ms \
                 between polls: raise that, or lower max.poll.records. With a group.instance.id, a member can \
                 restart without a rebalance."
            .to_owned(),
    }
}

/// Spare threads of Kafka Streams hold standby state, so they are not idle.
fn surplus(seen: &Observation, group: &GroupWatch) -> Option<Finding> {
    let members = &group.after.members;
    let idle: Vec<_> = members.iter().filter(|it| it.assignment.is_empty()).collect();
    if idle.is_empty() || idle.len() == members.len() || group.is_streams() || !group.was_steady() {
        return None;
    }
    let assigned = members.iter().flat_map(|it| &it.assignment).map(|it| &it.topic);
    let widest =
        assigned.filter_map(|name| seen.topics.get(name)).max_by_key(|topic| topic.partitions.len())?;
    (members.len() > widest.partitions.len()).then(|| Finding {
        kind: Kind::SurplusMembers,
        severity: Severity::Warning,
        subject: Subject::topic(&widest.name, &[]).read_by(group.name()),
        summary: format!("Group {:?} has more members than topic {:?} has partitions", group.name(), widest.name),
        evidence: format!(
            "{} members share {}, which leaves nothing for {}.",
            members.len(),
            count(widest.partitions.len(), "partition"),
            list(idle.into_iter().map(member))
        ),
        remedy: format!(
            "Unless they are spares, run fewer. Or run `ottla topic alter {} --partitions {}`, which sends keys to \
             other partitions than before. In a share group, members share partitions.",
            argument(&widest.name),
            members.len()
        ),
    })
}
