//! Holds that a group's committed offsets never go back.

use std::collections::BTreeMap;

use super::durability::Pardon;
use super::{OffsetFact, OffsetFactKind, Verdict};

/// What OffsetFetch says when nothing is committed.
const NONE: i64 = -1;

/// One group's offset for one partition.
#[derive(Default)]
struct Register<'a> {
    /// By value.
    commits: BTreeMap<i64, &'a OffsetFact>,
    /// The commit that was last acknowledged or shown.
    current: Option<&'a OffsetFact>,
}

pub(super) fn check(facts: &[OffsetFact], pardon: Pardon) -> Verdict {
    let mut registers = BTreeMap::<_, Register>::new();
    facts.iter().try_for_each(|fact| {
        let register = registers.entry((&fact.group, fact.partition)).or_default();
        if fact.kind == OffsetFactKind::Fetched {
            return register.show(fact.value, pardon).map_err(|breach| {
                let OffsetFact { group, partition, value, node, at, .. } = fact;
                format!("at {at} node {node} gave {value} as the offset of {group} for partition {partition}, {breach}")
            });
        }
        register.commits.insert(fact.value, fact);
        if fact.kind == OffsetFactKind::Committed {
            register.current = Some(fact);
        }
        Ok(())
    })
}

impl Register<'_> {
    fn show(&mut self, value: i64, pardon: Pardon) -> Verdict {
        let shown = self.commits.get(&value).copied();
        if shown.is_none() && value != NONE {
            return Err("which nobody committed".to_owned());
        }
        // A commit that its client gave up on may arrive after later ones, and then rightly replaces them.
        let may_be_late = shown.is_some_and(|commit| commit.kind == OffsetFactKind::Unanswered);
        match std::mem::replace(&mut self.current, shown) {
            Some(known) if value < known.value && !may_be_late && !pardon.covers(known.at) => Err(format!(
                "so it went back from {}, which node {} took at {}",
                known.value, known.node, known.at
            )),
            _ => Ok(()),
        }
    }
}
