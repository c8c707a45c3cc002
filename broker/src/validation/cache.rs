//! What a node remembers of the registry's schemas, so that a batch seldom waits for it.
//!
//! Only schemas that exist are kept, so unknown ids crowd out nothing. A schema counts as not registered only by an
//! answer given after the batch came, so it works as soon as it is registered.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use imbl::OrdMap;
use ottla_registry::framing::SchemaId;
use ottla_registry::schema::{Format, Schema, SchemaError};
use ottla_registry::subjects::Resolved;
use parking_lot::Mutex;
use tokio::sync::Semaphore;

use crate::node::Node;
use crate::schemas;
use crate::world::{clock, tasks};

/// For this long after a schema's deletion, records may still pass.
const RECENT: Duration = Duration::from_secs(1);
/// How long a batch waits to hear whether a schema is still there, before it goes by what is remembered.
const RENEWAL_PATIENCE: Duration = Duration::from_millis(100);
/// Short, since all else on the producer's connection waits too, and it retries anyway.
const PATIENCE: Duration = Duration::from_secs(2);
/// After a silence the registry is not asked for this long, so that a request of many batches waits only once.
const PAUSE: Duration = Duration::from_millis(500);
/// Whatever ids the producers make up, the registry gets no more questions at once from one node.
const MAX_QUESTIONS: usize = 16;
/// Of schemas' texts and subjects. Parsed, they take some tens of times as much.
const MAX_BYTES: usize = 8 << 20;
const MIN_BYTES_OF_A_SCHEMA: usize = 1 << 10;

/// With the time from which each counts as recent. Use renews that, so it also orders them for eviction.
type Remembered = OrdMap<SchemaId, (Instant, Arc<Registered>)>;

pub(crate) struct Cache {
    state: Mutex<State>,
    /// The state's schemas as of its last change, which batches read without a lock.
    published: ArcSwap<Remembered>,
    questions: Semaphore,
}

impl Default for Cache {
    fn default() -> Self {
        Self {
            state: Mutex::default(),
            published: ArcSwap::default(),
            questions: Semaphore::new(MAX_QUESTIONS),
        }
    }
}

#[derive(Default)]
struct State {
    schemas: Remembered,
    bytes: usize,
    paused_until: Option<Instant>,
}

pub(super) struct Answer {
    pub registered: Option<Arc<Registered>>,
    /// Whether the registry gave it just now.
    pub is_current: bool,
}

pub(super) struct Registered {
    source: Resolved,
    parsed: Arc<Result<Schema, SchemaError>>,
}

impl Registered {
    pub(super) fn is_under(&self, subject: &str) -> bool {
        self.source.subjects.binary_search_by(|it| it.as_str().cmp(subject)).is_ok()
    }

    pub(super) fn schema(&self) -> Result<&Schema, &SchemaError> {
        (*self.parsed).as_ref()
    }

    pub(super) fn is_json(&self) -> bool {
        self.source.format == Format::Json
    }

    /// In bytes of Avro. JSON is parsed into values, and even the smallest may be tried against much of the schema.
    pub(super) fn cost_of(&self, payload: &[u8]) -> usize {
        if self.is_json() { (8 + payload.len()) * (8 + self.source.text.len() / 1024) } else { payload.len() }
    }

    fn has_definition_of(&self, other: &Resolved) -> bool {
        let own = &self.source;
        (own.format, &own.text, &own.references) == (other.format, &other.text, &other.references)
    }

    fn bytes(&self) -> usize {
        let Resolved { subjects, text, references, .. } = &self.source;
        let texts = subjects.iter().chain([text]).chain(references.iter().map(|(_, text)| text));
        texts.map(String::len).sum::<usize>().max(MIN_BYTES_OF_A_SCHEMA)
    }
}

impl Cache {
    pub(super) fn recent(&self, id: SchemaId, now: Instant) -> Option<Answer> {
        let schemas = self.published.load();
        let (_, registered) = schemas.get(&id).filter(|(since, _)| now < *since + RECENT)?;
        Some(Answer { registered: Some(registered.clone()), is_current: false })
    }

    fn change<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut state = self.state.lock();
        let outcome = change(&mut state);
        self.published.store(Arc::new(state.schemas.clone()));
        outcome
    }
}

impl State {
    /// What is remembered, and whether it falls to the caller to renew it. Others go on using it meanwhile, unless
    /// it has lain unused, and so may have been deleted long ago.
    fn claim(&mut self, id: SchemaId, now: Instant) -> Option<(Arc<Registered>, bool)> {
        let (since, registered) = self.schemas.get_mut(&id)?;
        let is_due = now >= *since + RECENT;
        if is_due && now < *since + 2 * RECENT {
            *since = now;
        }
        Some((registered.clone(), is_due))
    }

    fn prolong(&mut self, id: SchemaId, now: Instant) {
        if let Some((since, _)) = self.schemas.get_mut(&id) {
            *since = now;
        }
    }

    fn store(&mut self, id: SchemaId, registered: Option<Arc<Registered>>, now: Instant) {
        self.forget(id);
        let Some(registered) = registered else { return };
        self.bytes += registered.bytes();
        while self.bytes > MAX_BYTES
            && let Some((&oldest, _)) = self.schemas.iter().min_by_key(|(_, (since, _))| since)
        {
            self.forget(oldest);
        }
        self.schemas.insert(id, (now, registered));
    }

    fn forget(&mut self, id: SchemaId) {
        self.bytes -= self.schemas.remove(&id).map_or(0, |(_, registered)| registered.bytes());
    }

    fn parsed(&self, id: SchemaId, source: &Resolved) -> Option<Arc<Result<Schema, SchemaError>>> {
        let (_, known) = self.schemas.get(&id).filter(|(_, known)| known.has_definition_of(source))?;
        Some(known.parsed.clone())
    }
}

/// Asks the registry, but makes do with what is remembered if that is slow or down.
pub(super) async fn get(node: &Arc<Node>, id: SchemaId) -> Result<Answer, Arc<str>> {
    let claimed = node.schema_cache.change(|state| state.claim(id, clock::instant()));
    let Some((remembered, is_due)) = claimed else { return ask(node, id).await };
    if is_due {
        let asker = node.clone();
        let renewal = tasks::uninterrupted(async move { ask(&asker, id).await });
        if let Some(Ok(answer)) = clock::before(clock::instant() + RENEWAL_PATIENCE, renewal).await {
            return Ok(answer);
        }
        node.schema_cache.change(|state| state.prolong(id, clock::instant()));
    }
    Ok(Answer { registered: Some(remembered), is_current: false })
}

/// An error says why the registry cannot be asked now.
pub(super) async fn ask(node: &Arc<Node>, id: SchemaId) -> Result<Answer, Arc<str>> {
    let registered = match find(node, id).await? {
        Some(source) => Some(Arc::new(parse(node, id, source).await)),
        None => None,
    };
    node.schema_cache.change(|state| state.store(id, registered.clone(), clock::instant()));
    Ok(Answer { registered, is_current: true })
}

async fn find(node: &Arc<Node>, id: SchemaId) -> Result<Option<Resolved>, Arc<str>> {
    let (cache, now) = (&node.schema_cache, clock::instant());
    let silence = || "the leader of _schemas is not answering".into();
    if cache.state.lock().paused_until.is_some_and(|until| now < until) {
        return Err(silence());
    }
    let found = clock::before(now + PATIENCE, async {
        let _turn = cache.questions.acquire().await;
        schemas::find(node, id).await
    });
    let Some(found) = found.await else {
        cache.state.lock().paused_until = Some(clock::instant() + PAUSE);
        return Err(silence());
    };
    // An error that comes at once may concern this schema alone, and must hold up no other.
    found.map_err(|error| error.to_string().into())
}

async fn parse(node: &Node, id: SchemaId, source: Resolved) -> Registered {
    let known = |source: &Resolved| node.schema_cache.state.lock().parsed(id, source);
    if let Some(parsed) = known(&source) {
        return Registered { source, parsed };
    }
    let turn = node.inflating.take().await;
    // Many producers may have waited here with the same new schema.
    if let Some(parsed) = known(&source) {
        return Registered { source, parsed };
    }
    let limits = schemas::limits(&node.view().settings);
    turn.run(move || Registered { parsed: Arc::new(source.parse(&limits)), source }).await
}

#[cfg(test)]
mod tests {
    use super::*;

    fn schema_of(bytes: usize) -> Option<Arc<Registered>> {
        let source =
            Resolved { subjects: vec![], format: Format::Avro, text: " ".repeat(bytes), references: vec![] };
        Some(Arc::new(Registered { source, parsed: Arc::new(Err(SchemaError::invalid("blank"))) }))
    }

    #[test]
    fn a_full_cache_forgets_the_schemas_that_were_used_longest_ago() {
        let (mut state, start) = (State::default(), clock::instant());
        for id in 0..4 {
            state.store(SchemaId::Id(id), schema_of(MAX_BYTES / 4), start + RECENT * id as u32);
        }
        state.prolong(SchemaId::Id(0), start + RECENT * 4);
        state.store(SchemaId::Id(4), schema_of(MAX_BYTES / 2), start + RECENT * 5);
        state.store(SchemaId::Id(5), None, start + RECENT * 5);

        assert!(state.schemas.keys().copied().eq([0, 3, 4].map(SchemaId::Id)));
        assert_eq!(state.bytes, MAX_BYTES);
    }

    #[test]
    fn a_recent_schema_is_found_while_the_state_is_locked() {
        let (cache, now, id) = (Cache::default(), clock::instant(), SchemaId::Id(1));
        cache.change(|state| state.store(id, schema_of(1), now));
        let _locked = cache.state.lock();

        assert!(cache.recent(id, now).is_some());
        assert!(cache.recent(id, now + RECENT).is_none());
    }

    #[test]
    fn one_caller_renews_a_schema_in_use_but_all_wait_for_one_that_lay_unused() {
        let (mut state, start, id) = (State::default(), clock::instant(), SchemaId::Id(1));
        state.store(id, schema_of(1), start);
        let mut is_due = |seconds| state.claim(id, start + RECENT * seconds).unwrap().1;

        assert_eq!([0, 1, 1].map(&mut is_due), [false, true, false]);
        assert_eq!([60, 60].map(&mut is_due), [true, true]);
    }
}
