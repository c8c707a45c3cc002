//! The compiled form of a JSON Schema: a table of rules that refer to each other by position, with
//! every `$ref` resolved and the drafts' differences gone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::{Number, Value};

use super::pattern::Pattern;
use super::value::Types;

pub(super) type NodeId = usize;
/// A part of a schema with an `$id` of its own, or a whole text.
pub(super) type ResourceId = usize;

pub(super) const ANYTHING: NodeId = 0;
pub(super) const NOTHING: NodeId = 1;

#[derive(Debug)]
pub(super) struct Graph {
    pub(super) nodes: Vec<(Rule, ResourceId)>,
    /// By name, then by resource. `$recursiveAnchor` has the empty name.
    pub(super) dynamic_anchors: BTreeMap<String, BTreeMap<ResourceId, NodeId>>,
    pub(super) root: NodeId,
}

/// A schema with keywords of several kinds is `All` of one rule for each kind.
#[derive(Debug)]
pub(super) enum Rule {
    Anything,
    Nothing,
    Shape(Box<Shape>),
    /// `enum` or `const`, by each value's fingerprint.
    Values(BTreeMap<String, Value>),
    Ref(NodeId),
    /// Leads to the outermost anchor of this name that is in scope, if there is one.
    DynamicRef(NodeId, String),
    All(Vec<NodeId>),
    Any(Vec<NodeId>),
    One(Vec<NodeId>),
    Not(NodeId),
    If {
        condition: NodeId,
        then: NodeId,
        otherwise: NodeId,
    },
    /// Holds the properties and items that `inner` does not look at to rules of their own.
    Unevaluated {
        inner: NodeId,
        properties: Option<NodeId>,
        items: Option<NodeId>,
    },
}

/// `type`, and the keywords that apply to values of one type.
#[derive(Debug, Default)]
pub(super) struct Shape {
    pub(super) types: Types,
    pub(super) numbers: Option<Box<Numbers>>,
    pub(super) strings: Option<Box<Strings>>,
    pub(super) arrays: Option<Box<Arrays>>,
    pub(super) objects: Option<Box<Objects>>,
}

#[derive(Debug, Default)]
pub(super) struct Numbers {
    pub(super) minimum: Option<Bound>,
    pub(super) maximum: Option<Bound>,
    pub(super) multiple_of: Option<Number>,
}

#[derive(Debug)]
pub(super) struct Bound {
    pub(super) limit: Number,
    pub(super) is_exclusive: bool,
}

/// The least and the most characters, items or properties.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Count {
    pub(super) min: usize,
    pub(super) max: Option<usize>,
}

#[derive(Debug, Default)]
pub(super) struct Strings {
    pub(super) length: Count,
    pub(super) pattern: Option<Arc<Pattern>>,
}

#[derive(Debug, Default)]
pub(super) struct Arrays {
    pub(super) length: Count,
    /// The rules of a tuple's first items.
    pub(super) prefix: Vec<NodeId>,
    pub(super) rest: Option<NodeId>,
    /// `additionalItems` with no tuple before it. It limits no value, but Confluent compares it.
    pub(super) idle_rest: Option<NodeId>,
    pub(super) contains: Option<(NodeId, Count)>,
    pub(super) is_unique: bool,
}

#[derive(Debug, Default)]
pub(super) struct Objects {
    pub(super) size: Count,
    pub(super) properties: BTreeMap<String, Property>,
    pub(super) patterns: Vec<(Arc<Pattern>, NodeId)>,
    /// `additionalProperties`.
    pub(super) rest: Option<NodeId>,
    pub(super) names: Option<NodeId>,
    pub(super) required: BTreeSet<String>,
    pub(super) dependent_required: BTreeMap<String, BTreeSet<String>>,
    pub(super) dependent_schemas: BTreeMap<String, NodeId>,
}

#[derive(Debug)]
pub(super) struct Property {
    pub(super) node: NodeId,
    pub(super) has_default: bool,
}

impl std::ops::Index<NodeId> for Graph {
    type Output = Rule;

    fn index(&self, id: NodeId) -> &Rule {
        &self.nodes[id].0
    }
}

impl Graph {
    /// The types that a rule may allow, as far as a glance tells.
    pub(super) fn types(&self, id: NodeId) -> Types {
        let id = if let Rule::Ref(target) = self[id] { target } else { id };
        match &self[id] {
            Rule::Nothing => Types::NONE,
            Rule::Shape(shape) => shape.types,
            _ => Types::ALL,
        }
    }

    /// Whether some rule leads back to itself without entering the value, and so would never end.
    pub(super) fn has_loop(&self) -> bool {
        let mut users = vec![0_usize; self.nodes.len()];
        self.nodes.iter().flat_map(|(rule, _)| rule.in_place()).for_each(|id| users[id] += 1);
        let mut unused: Vec<_> = (0..users.len()).filter(|&id| users[id] == 0).collect();
        while let Some(id) = unused.pop() {
            for used in self[id].in_place() {
                users[used] -= 1;
                unused.extend((users[used] == 0).then_some(used));
            }
        }
        users.iter().any(|&count| count > 0)
    }
}

impl Rule {
    /// The rules that this one applies to the same value.
    pub(super) fn in_place(&self) -> Vec<NodeId> {
        match self {
            Self::Anything | Self::Nothing | Self::Values(_) => Vec::new(),
            Self::Shape(shape) => {
                shape.objects.iter().flat_map(|o| o.dependent_schemas.values()).copied().collect()
            }
            Self::Ref(id) | Self::DynamicRef(id, _) | Self::Not(id) | Self::Unevaluated { inner: id, .. } => {
                vec![*id]
            }
            Self::All(ids) | Self::Any(ids) | Self::One(ids) => ids.clone(),
            Self::If { condition, then, otherwise } => vec![*condition, *then, *otherwise],
        }
    }
}

impl Shape {
    /// What the author meant: without `type`, a schema with `properties` is one of objects.
    pub(super) fn intended_types(&self) -> Types {
        let described = [
            (self.numbers.is_some(), Types::NUMBER),
            (self.strings.is_some(), Types::STRING),
            (self.arrays.is_some(), Types::ARRAY),
            (self.objects.is_some(), Types::OBJECT),
        ];
        let implied = described.into_iter().filter_map(|(is, types)| is.then_some(types)).reduce(Types::or);
        implied.filter(|_| self.types == Types::ALL).unwrap_or(self.types)
    }
}

impl Bound {
    /// Whether all that `other` allows is within this one. `outward` is `Less` for minimums.
    pub(super) fn covers(&self, other: &Number, is_exclusive: bool, outward: std::cmp::Ordering) -> bool {
        let order = super::value::compare(&self.limit, other);
        order == outward || order.is_eq() && (is_exclusive || !self.is_exclusive)
    }
}
