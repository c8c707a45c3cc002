//! A regular expression in RE2's syntax, matched against whole topic names or transactional ids.
//!
//! It is compiled to a deterministic automaton of limited size. A match then costs one table look-up for
//! each byte of the name, whatever the expression.

use std::error::Error;

use regex_automata::dfa::{Automaton, StartKind, dense};
use regex_automata::nfa::thompson;
use regex_automata::util::{start, syntax};
use regex_automata::{Anchored, MatchKind};

use crate::text::MAX_STRING_BYTES;

/// For each stage of compiling. A list of some hundred topics fits.
const MAX_AUTOMATON_BYTES: usize = 2 << 20;

pub struct Expression(dense::DFA<Vec<u32>>);

#[derive(Debug, thiserror::Error)]
pub enum ExpressionError {
    #[error("is longer than {MAX_STRING_BYTES} bytes. Subscribe to a list of topics instead.")]
    TooLong,
    #[error("is not valid in RE2's syntax, for ASCII. {0}")]
    Invalid(String),
    #[error("is too complex ({0}). Use fewer counted repetitions, or subscribe to a list of topics.")]
    TooComplex(String),
}

impl Expression {
    pub fn compile(pattern: &str) -> Result<Self, ExpressionError> {
        if pattern.len() > MAX_STRING_BYTES {
            return Err(ExpressionError::TooLong);
        }
        // Topic names are ASCII, and Unicode's classes would fill the automaton.
        let parsed =
            syntax::parse_with(&without_quotes(pattern), &syntax::Config::new().unicode(false).utf8(false))
                .map_err(|error| ExpressionError::Invalid(last_line(&error)))?;
        let limit = Some(MAX_AUTOMATON_BYTES);
        let captures = thompson::WhichCaptures::None;
        let nfa = thompson::Compiler::new()
            .configure(thompson::Config::new().utf8(false).which_captures(captures).nfa_size_limit(limit))
            .build_from_hir(&parsed)
            .map_err(|error| ExpressionError::TooComplex(last_line(&error)))?;
        let config = dense::Config::new().match_kind(MatchKind::All).start_kind(StartKind::Anchored);
        dense::Builder::new()
            .configure(config.accelerate(false).dfa_size_limit(limit).determinize_size_limit(limit))
            .build_from_nfa(&nfa)
            .map(Self)
            .map_err(|error| ExpressionError::TooComplex(last_line(&error)))
    }

    pub fn matches(&self, name: &str) -> bool {
        let Ok(start) = self.0.start_state(&start::Config::new().anchored(Anchored::Yes)) else {
            return false;
        };
        let end = name.bytes().fold(start, |state, byte| self.0.next_state(state, byte));
        self.0.is_match_state(self.0.next_eoi_state(end))
    }
}

/// The lines before it repeat the whole pattern.
fn last_line(error: &impl Error) -> String {
    error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ").to_owned()
}

/// Spells out `\Q...\E`, which Java's `Pattern.quote` makes and the parser lacks.
fn without_quotes(mut pattern: &str) -> String {
    let mut plain = String::new();
    while let Some((before, escaped)) = pattern.split_once('\\') {
        plain += before;
        if let Some(quoted) = escaped.strip_prefix('Q') {
            let (literal, rest) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            plain.extend(literal.bytes().map(|byte| format!(r"\x{byte:02x}")));
            pattern = rest;
        } else {
            let (first, rest) = escaped.split_at(escaped.ceil_char_boundary(1));
            plain.extend([r"\", first]);
            pattern = rest;
        }
    }
    plain + pattern
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, name: &str) -> bool {
        Expression::compile(pattern).unwrap().matches(name)
    }

    #[test]
    fn the_whole_name_must_match() {
        assert!(matches("orders.*", "orders-eu") && matches("(^orders.*)|(^refunds$)", "refunds"));
        assert!(matches("a|ab", "ab") && matches("a*?", "aaa") && matches(r"(?i)\w+-\d", "EU-1"));
        assert!(!matches("orders", "orders-eu") && !matches("eu", "orders-eu"));
    }

    #[test]
    fn quoted_text_is_literal() {
        assert!(matches(r"\Qa.b\E-\d", "a.b-1") && matches(r"\Qa.b", "a.b"));
        assert!(!matches(r"\Qa.b\E", "axb") && !matches(r"\\Qa", "a"));
    }

    #[test]
    fn text_beyond_ascii_matches_itself() {
        assert!(matches("bücher-.*", "bücher-€") && matches(r"\Qü\E", "ü"));
        assert!(!matches("bücher", "bucher"));
    }

    #[test]
    fn what_makes_other_engines_backtrack_is_harmless() {
        assert!(!matches("(a*)*b", &"a".repeat(249)));
    }

    #[test]
    fn a_long_list_of_topics_fits() {
        let names: Vec<_> = (0..300).map(|n| format!("team-{n}-billing-events-v2")).collect();
        assert!(matches(&names.join("|"), &names[123]));
    }

    #[test]
    fn what_cannot_be_compiled_within_the_limits_is_refused() {
        let error = |pattern: &str| Expression::compile(pattern).err().unwrap();
        for invalid in ["a)|(b", "[", r"(a)\1", "(?=a)", "\\"] {
            assert!(matches!(error(invalid), ExpressionError::Invalid(_)), "{invalid}");
        }
        for complex in [".*a.{40}", "((a{1000}){1000}){1000}"] {
            assert!(matches!(error(complex), ExpressionError::TooComplex(_)), "{complex}");
        }
        assert!(matches!(error(&"(".repeat(30_000)), ExpressionError::Invalid(_)));
        assert!(matches!(error(&"a".repeat(40_000)), ExpressionError::TooLong));
    }
}
