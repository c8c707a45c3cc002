//! Decides whether a reader's schema can read a writer's, however the two refer to themselves.
//!
//! A format says only what one pair of types needs of other pairs. Every pair is believed until one
//! of its needs runs out of ways to be met, and the failure then spreads to those who counted on it.
//! So each pair is looked at once, cycles need no special case, and nothing recurses.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Incompatibility;
use super::error::shorten;

/// Bounds time and memory to a fraction of a second and some tens of megabytes.
const MAX_WORK: usize = 4_000_000;
/// What a pair or a need costs, where naming a pair costs one.
const ENTRY_WORK: usize = 10;
const MAX_REASONS: usize = 25;
const MAX_TEXT: usize = 500;

/// Lists all that must hold for a pair: a reader's type and a writer's.
type Rules<'a, P> = &'a dyn Fn(P, &mut Needs<P>);

pub(super) struct Needs<P> {
    list: Vec<Need<P>>,
    work: usize,
}

struct Need<P> {
    /// What this adds to the path.
    step: String,
    /// One of these must hold. The likeliest comes first, and is the one that a report explains.
    ways: Vec<P>,
    /// How many of the ways have failed.
    failed: usize,
    blame: Option<(&'static str, String)>,
}

impl<P> Needs<P> {
    /// The pair must hold, and has its own reasons if it does not.
    pub(super) fn pair(&mut self, step: impl Into<String>, pair: P) {
        self.push(Need { step: step.into(), ways: vec![pair], failed: 0, blame: None });
    }

    /// One of the pairs must hold.
    pub(super) fn any(&mut self, step: impl Into<String>, ways: Vec<P>, kind: &'static str, reason: String) {
        self.push(Need { step: step.into(), ways, failed: 0, blame: Some((kind, reason)) });
    }

    pub(super) fn fail(&mut self, step: impl Into<String>, kind: &'static str, reason: String) {
        self.any(step, Vec::new(), kind, reason);
    }

    /// Counts work, and says whether there is room for more. Without room, the verdict is settled.
    pub(super) fn afford(&mut self, work: usize) -> bool {
        self.work = self.work.saturating_add(work);
        self.work <= MAX_WORK
    }

    fn push(&mut self, need: Need<P>) {
        let text = need.step.len() + need.blame.as_ref().map_or(0, |(_, reason)| reason.len());
        if self.afford(ENTRY_WORK + need.ways.len() + text / 16) {
            self.list.push(need);
        }
    }
}

/// Why `root` does not hold, with paths that begin with `path`.
pub(super) fn refute<P: Copy + Ord>(root: P, path: &str, rules: Rules<'_, P>) -> Vec<Incompatibility> {
    let needs = Needs { list: Vec::new(), work: 0 };
    let mut proof = Proof { rules, needs, owners: Vec::new(), goals: BTreeMap::new(), open: Vec::new() };
    proof.goal(root);
    while proof.needs.afford(1) {
        match proof.open.pop() {
            Some(need) => proof.meet(need),
            None => return proof.report(root, path),
        }
    }
    let reason = "the schemas have too many alternatives to compare; simplify them, or set the level NONE";
    vec![Incompatibility { kind: "TOO_COMPLEX", path: path.to_owned(), reason: reason.to_owned() }]
}

struct Proof<'a, P> {
    rules: Rules<'a, P>,
    needs: Needs<P>,
    /// Whose each need is.
    owners: Vec<P>,
    goals: BTreeMap<P, Goal>,
    /// Needs that count on no pair at the moment.
    open: Vec<usize>,
}

struct Goal {
    needs: std::ops::Range<usize>,
    has_failed: bool,
    /// The needs that count on this pair.
    dependents: Vec<usize>,
}

impl<P: Copy + Ord> Proof<'_, P> {
    fn goal(&mut self, pair: P) -> &mut Goal {
        self.goals.entry(pair).or_insert_with(|| {
            self.needs.afford(ENTRY_WORK);
            (self.rules)(pair, &mut self.needs);
            let needs = self.owners.len()..self.needs.list.len();
            self.owners.resize(needs.end, pair);
            self.open.extend(needs.clone());
            Goal { needs, has_failed: false, dependents: Vec::new() }
        })
    }

    /// Lets a need count on its next way that has not failed, or fails its owner.
    fn meet(&mut self, index: usize) {
        loop {
            let need = &self.needs.list[index];
            let Some(&way) = need.ways.get(need.failed) else { break };
            if !self.needs.afford(1) {
                return;
            }
            let goal = self.goal(way);
            if !goal.has_failed {
                return goal.dependents.push(index);
            }
            self.needs.list[index].failed += 1;
        }
        let owner = self.goal(self.owners[index]);
        owner.has_failed = true;
        let dependents = std::mem::take(&mut owner.dependents);
        self.open.extend(dependents);
    }

    /// Follows the unmet needs, nearest first, and visits each pair once.
    fn report(&self, root: P, path: &str) -> Vec<Incompatibility> {
        let (mut reasons, mut seen) = (Vec::new(), BTreeSet::from([root]));
        let mut queue = VecDeque::from([(root, path.to_owned())]);
        while let Some((pair, path)) = queue.pop_front() {
            let needs = &self.needs.list[self.goals[&pair].needs.clone()];
            for need in needs.iter().filter(|need| need.failed == need.ways.len()) {
                let path = shorten(&format!("{path}{}", need.step), MAX_TEXT);
                if let Some((kind, reason)) = &need.blame {
                    reasons.push(Incompatibility {
                        kind,
                        path: path.clone(),
                        reason: shorten(reason, MAX_TEXT),
                    });
                }
                if reasons.len() == MAX_REASONS {
                    return reasons;
                }
                queue.extend(need.ways.first().filter(|&&way| seen.insert(way)).map(|&way| (way, path)));
            }
        }
        reasons
    }
}
