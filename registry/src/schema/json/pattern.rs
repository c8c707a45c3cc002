//! `pattern` and `patternProperties`, on an automaton that is built as the text needs it.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::Arc;

use parking_lot::Mutex;
use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, NFA, WhichCaptures};
use regex_automata::util::start;

use super::ecma;
use super::fuel::Fuel;
use crate::schema::document::quote_text;
use crate::schema::{PayloadError, SchemaError};

const MAX_PATTERN_BYTES: usize = 8 << 10;
const MAX_AUTOMATON_BYTES: usize = 4 << 20;
/// For all of a schema's patterns, with their caches. It also bounds the time to compile them.
const MAX_TOTAL_MIB: usize = 64;
/// Room for a pattern's states, beyond the least that it needs.
const CACHE_BYTES: usize = 64 << 10;
/// A Unicode class takes this much while it is compiled, however little of it is left.
const UNICODE_CLASS_BYTES: usize = 8 << 10;

#[derive(Debug)]
pub(super) struct Pattern {
    pub(super) text: String,
    /// All must agree. `None` if the pattern needs backtracking or is too large: such a schema can be
    /// registered, since clients check it themselves, but no value is let through unchecked.
    parts: Option<Vec<Part>>,
}

#[derive(Debug)]
struct Part {
    dfa: DFA,
    must_match: bool,
    /// One for each thread that has been here at the same time.
    caches: Mutex<Vec<Cache>>,
}

/// A schema's patterns, each compiled once.
#[derive(Default)]
pub(super) struct Patterns {
    known: BTreeMap<String, Arc<Pattern>>,
    bytes: usize,
}

impl Patterns {
    pub(super) fn compile(&mut self, text: &str) -> Result<Arc<Pattern>, SchemaError> {
        if let Some(known) = self.known.get(text) {
            return Ok(Arc::clone(known));
        }
        let parts = match Some(text).filter(|text| text.len() <= MAX_PATTERN_BYTES).and_then(ecma::translate)
        {
            Some(parts) => parts.iter().map(|part| self.part(text, part).transpose()).collect(),
            None => None,
        };
        let pattern = Arc::new(Pattern { text: text.to_owned(), parts: Option::transpose(parts)? });
        self.known.insert(text.to_owned(), Arc::clone(&pattern));
        Ok(pattern)
    }

    fn part(
        &mut self,
        text: &str,
        (expression, must_match): &(String, bool),
    ) -> Result<Option<Part>, SchemaError> {
        self.reserve(
            CACHE_BYTES
                + (expression.matches(r"\p").count() + expression.matches(r"\P").count())
                    * UNICODE_CLASS_BYTES,
        )?;
        let config = thompson::Config::new().which_captures(WhichCaptures::None);
        match NFA::compiler().configure(config.nfa_size_limit(Some(MAX_AUTOMATON_BYTES))).build(expression) {
            Ok(nfa) => {
                let least = DFA::config().get_minimum_cache_capacity(&nfa).unwrap_or_default();
                self.reserve(nfa.memory_usage() + least)?;
                let config = DFA::config().cache_capacity(least + CACHE_BYTES);
                let dfa = DFA::builder().configure(config).build_from_nfa(nfa).ok();
                Ok(dfa.map(|dfa| Part { dfa, must_match: *must_match, caches: Mutex::default() }))
            }
            Err(error) if error.size_limit().is_some() => self.reserve(MAX_AUTOMATON_BYTES).map(|()| None),
            Err(error) => {
                // The cause's last line is the fault. The others show the translation.
                let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
                let fault = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
                let is_unknown_class = fault.starts_with("Unicode");
                let invalid =
                    SchemaError::invalid(format_args!("the pattern {} is wrong: {fault}", quote_text(text)));
                if is_unknown_class { Ok(None) } else { Err(invalid) }
            }
        }
    }

    fn reserve(&mut self, bytes: usize) -> Result<(), SchemaError> {
        self.bytes += bytes;
        if self.bytes > MAX_TOTAL_MIB << 20 {
            return Err(SchemaError::invalid(format_args!(
                "the patterns compile to more than {MAX_TOTAL_MIB} MiB; use fewer, or maxLength for long counts"
            )));
        }
        Ok(())
    }
}

impl Pattern {
    pub(super) fn is_match(&self, text: &str, fuel: &mut Fuel) -> Result<bool, PayloadError> {
        for part in self.parts.as_ref().ok_or_else(|| self.unchecked())? {
            fuel.spend_bytes(text.len())?;
            let cache = part.caches.lock().pop();
            let mut cache = cache.unwrap_or_else(|| part.dfa.create_cache());
            let found = part.search(&mut cache, text, fuel);
            part.caches.lock().push(cache);
            if found? != part.must_match {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn unchecked(&self) -> PayloadError {
        PayloadError::new(format_args!(
            "the pattern {} cannot be checked in linear time; write it without look-around, \
             back-references, flags and very long counts",
            quote_text(&self.text)
        ))
    }
}

impl Part {
    /// A byte costs little unless it needs a new state, and those cost as much as they fill the cache.
    /// The first filling is free, so that a verdict does not depend on what earlier values left there.
    fn search(&self, cache: &mut Cache, text: &str, fuel: &mut Fuel) -> Result<bool, PayloadError> {
        let mut state = self.dfa.start_state(cache, &start::Config::new()).map_err(PayloadError::new)?;
        let mut paid = cache.clear_count() + 1;
        for byte in text.bytes() {
            state = self.dfa.next_state(cache, state, byte).map_err(PayloadError::new)?;
            if state.is_match() || state.is_dead() {
                return Ok(state.is_match());
            }
            if cache.clear_count() > paid {
                paid += 1;
                fuel.spend_bytes(self.dfa.get_config().get_cache_capacity())?;
            }
        }
        Ok(self.dfa.next_eoi_state(cache, state).map_err(PayloadError::new)?.is_match())
    }
}
