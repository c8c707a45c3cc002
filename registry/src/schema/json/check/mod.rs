//! Checks a value against a [`Graph`], within a bound on steps and on nesting.

mod shapes;

use std::fmt;

use super::fuel::Fuel;
use super::graph::{Graph, NodeId, ResourceId, Rule};
use super::tape::{Json, Token};
use super::value::{Types, fingerprint};
use crate::schema::PayloadError;
use crate::schema::document::quote;

/// Rules within rules: several for each level of the deepest value, and a small part of a stack.
const MAX_NESTING: usize = 500;

pub(super) fn check(graph: &Graph, id: NodeId, value: Json<'_>, fuel: &mut Fuel) -> Result<(), PayloadError> {
    let mut checker = Checker { graph, fuel, scope: Vec::with_capacity(16), is_probing: false };
    checker.visit(id, value, &mut []).map_err(|stop| match stop {
        Stop::Misfit(error) | Stop::Abort(error) => error,
        Stop::Probed => PayloadError::new("the value does not fit"),
    })
}

enum Stop {
    Misfit(PayloadError),
    /// A misfit while trying an alternative, where nobody reads the reason.
    Probed,
    /// There is no verdict, so this must not count as a misfit under `not` or `anyOf`.
    Abort(PayloadError),
}

impl From<PayloadError> for Stop {
    fn from(error: PayloadError) -> Self {
        Self::Abort(error)
    }
}

impl Stop {
    fn map(self, locate: impl FnOnce(PayloadError) -> PayloadError) -> Self {
        match self {
            Self::Misfit(error) => Self::Misfit(locate(error)),
            Self::Abort(error) => Self::Abort(locate(error)),
            Self::Probed => Self::Probed,
        }
    }
}

type Outcome<T = ()> = Result<T, Stop>;

/// Which of the value's members or items a rule has looked at. Empty unless somebody asks.
type Marks = [bool];

struct Checker<'a> {
    graph: &'a Graph,
    fuel: &'a mut Fuel,
    /// The resource of each rule that is being applied, outermost first.
    scope: Vec<ResourceId>,
    is_probing: bool,
}

impl Checker<'_> {
    fn visit(&mut self, id: NodeId, value: Json<'_>, marks: &mut Marks) -> Outcome {
        self.fuel.spend(1)?;
        if self.scope.len() == MAX_NESTING {
            return Err(
                PayloadError::new(format_args!("schemas are nested more than {MAX_NESTING} deep")).into()
            );
        }
        let (rule, resource) = &self.graph.nodes[id];
        self.scope.push(*resource);
        let outcome = self.apply(rule, value, marks);
        self.scope.pop();
        outcome
    }

    fn apply(&mut self, rule: &Rule, value: Json<'_>, marks: &mut Marks) -> Outcome {
        match rule {
            Rule::Anything => Ok(()),
            Rule::Nothing => self.refuse(|| "the schema allows nothing here"),
            Rule::Shape(shape) => self.shape(shape, value, marks),
            Rule::Values(allowed) if allowed.contains_key(&self.fingerprint(value)?) => Ok(()),
            Rule::Values(_) => {
                self.refuse(|| format!("{} is not among the allowed values", quote(&value.to_value())))
            }
            Rule::Ref(id) => self.visit(*id, value, marks),
            Rule::DynamicRef(id, anchor) => {
                let id = self.outermost(anchor)?.unwrap_or(*id);
                self.visit(id, value, marks)
            }
            Rule::All(ids) => ids.iter().try_for_each(|&id| self.visit(id, value, marks)),
            Rule::Any(ids) => self.alternatives(ids, false, value, marks),
            Rule::One(ids) => self.alternatives(ids, true, value, marks),
            Rule::Not(id) if self.fits(*id, value, &mut [])? => {
                self.refuse(|| "the value fits the schema under not")
            }
            Rule::Not(_) => Ok(()),
            Rule::If { condition, then, otherwise } => {
                let id = if self.fits(*condition, value, marks)? { then } else { otherwise };
                self.visit(*id, value, marks)
            }
            Rule::Unevaluated { inner, properties, items } => match (value.token(), properties, items) {
                (Token::Object(_), Some(rest), _) | (Token::Array(_), _, Some(rest)) => {
                    self.unevaluated(*inner, *rest, value, marks)
                }
                _ => self.visit(*inner, value, marks),
            },
        }
    }

    /// Tries a rule. Only one that fits leaves marks.
    fn fits(&mut self, id: NodeId, value: Json<'_>, marks: &mut Marks) -> Outcome<bool> {
        self.fuel.spend(marks.len() / 8)?;
        let (mut tried, was_probing) = (marks.to_vec(), std::mem::replace(&mut self.is_probing, true));
        let outcome = self.visit(id, value, &mut tried);
        self.is_probing = was_probing;
        match outcome {
            Ok(()) => marks.copy_from_slice(&tried),
            Err(Stop::Abort(error)) => return Err(error.into()),
            Err(_) => return Ok(false),
        }
        Ok(true)
    }

    fn alternatives(
        &mut self,
        ids: &[NodeId],
        only_one: bool,
        value: Json<'_>,
        marks: &mut Marks,
    ) -> Outcome {
        let mut fitting = 0;
        for &id in ids {
            fitting += usize::from(self.fits(id, value, marks)?);
            if fitting > 0 && !only_one && marks.is_empty() {
                break;
            }
        }
        match fitting {
            0 => self.no_alternative(ids, value),
            2.. if only_one => self
                .refuse(|| format!("the value fits {fitting} alternatives of oneOf, and may fit only one")),
            _ => Ok(()),
        }
    }

    /// Where just one alternative is of the value's type, as with an optional field, its reason says more.
    fn no_alternative(&mut self, ids: &[NodeId], value: Json<'_>) -> Outcome {
        if !self.is_probing {
            let mut likely =
                ids.iter().filter(|&&id| self.graph.types(id).overlaps(Types::of(value.token())));
            if let (Some(&id), None) = (likely.next(), likely.next()) {
                self.visit(id, value, &mut [])?;
            }
        }
        self.refuse(|| format!("{} fits none of the {} alternatives", quote(&value.to_value()), ids.len()))
    }

    fn unevaluated(&mut self, inner: NodeId, rest: NodeId, value: Json<'_>, marks: &mut Marks) -> Outcome {
        let mut seen = vec![false; value.len()];
        self.fuel.spend(seen.len())?;
        self.visit(inner, value, &mut seen)?;
        for ((name, member), _) in value.members().zip(&seen).filter(|(_, seen)| !**seen) {
            self.member(rest, name, member)?;
        }
        for (index, item) in value.items().enumerate().filter(|&(index, _)| !seen[index]) {
            self.item(rest, index, item)?;
        }
        marks.fill(true);
        Ok(())
    }

    fn member(&mut self, id: NodeId, name: &str, value: Json<'_>) -> Outcome {
        self.visit(id, value, &mut []).map_err(|stop| stop.map(|error| error.in_field(name)))
    }

    fn item(&mut self, id: NodeId, index: usize, value: Json<'_>) -> Outcome {
        self.visit(id, value, &mut []).map_err(|stop| stop.map(|error| error.at_index(index)))
    }

    fn outermost(&mut self, anchor: &str) -> Outcome<Option<NodeId>> {
        self.fuel.spend(self.scope.len() + anchor.len() / 8)?;
        let anchors = self.graph.dynamic_anchors.get(anchor);
        Ok(self.scope.iter().find_map(|resource| anchors?.get(resource).copied()))
    }

    fn fingerprint(&mut self, value: Json<'_>) -> Outcome<String> {
        let fingerprint = fingerprint(&value.to_value());
        self.fuel.spend(fingerprint.len() / 4)?;
        Ok(fingerprint)
    }

    fn refuse<R: fmt::Display>(&self, reason: impl FnOnce() -> R) -> Outcome {
        Err(if self.is_probing { Stop::Probed } else { Stop::Misfit(PayloadError::new(reason())) })
    }
}
