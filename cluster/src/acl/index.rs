//! All of a cluster's ACLs, kept so that a check reads only those of its resource and its principal.

use std::sync::Arc;

use imbl::OrdMap;

use super::{Acl, Operation, Pattern, ResourceType, WILDCARD};

/// Sorted lists of ACLs, none of them empty. Images share the lists that did not change.
type Lists = OrdMap<Arc<str>, Arc<Vec<Arc<Acl>>>>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Acls {
    by_name: OrdMap<(ResourceType, Pattern), Lists>,
    /// The ACLs on writing to topics, by principal.
    writers: Lists,
    len: usize,
}

impl Acls {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Every ACL, in order.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<Acl>> {
        self.by_name.values().flat_map(Lists::values).flat_map(|list| list.iter())
    }

    pub(crate) fn contains(&self, acl: &Acl) -> bool {
        let named = self.named(acl.resource_type, acl.pattern, &acl.name);
        named.is_some_and(|list| position(list, acl).is_ok())
    }

    pub(crate) fn insert(&mut self, acl: Acl) {
        if self.contains(&acl) {
            return;
        }
        let acl = Arc::new(acl);
        add(self.by_name.entry((acl.resource_type, acl.pattern)).or_default(), &acl.name, &acl);
        if is_on_writing(&acl) {
            add(&mut self.writers, &acl.principal, &acl);
        }
        self.len += 1;
    }

    pub(crate) fn remove(&mut self, acl: &Acl) {
        if !self.contains(acl) {
            return;
        }
        let section = (acl.resource_type, acl.pattern);
        let lists = self.by_name.entry(section).or_default();
        take(lists, &acl.name, acl);
        if lists.is_empty() {
            self.by_name.remove(&section);
        }
        if is_on_writing(acl) {
            take(&mut self.writers, &acl.principal, acl);
        }
        self.len -= 1;
    }

    /// The ACLs with exactly this pattern, by principal.
    pub(super) fn named(&self, kind: ResourceType, pattern: Pattern, name: &str) -> Option<&[Arc<Acl>]> {
        Some(self.by_name.get(&(kind, pattern))?.get(name)?)
    }

    /// The ACLs of each pattern that matches a resource, by principal.
    pub(super) fn matching<'a>(
        &'a self,
        kind: ResourceType,
        name: &'a str,
    ) -> impl Iterator<Item = &'a [Arc<Acl>]> {
        let literal = [name].into_iter().chain((name != WILDCARD).then_some(WILDCARD));
        let prefixed = self.by_name.get(&(kind, Pattern::Prefixed)).into_iter();
        literal
            .filter_map(move |name| self.named(kind, Pattern::Literal, name))
            .chain(prefixed.flat_map(move |lists| prefixes(lists, name)))
    }

    pub(super) fn on_writing_by(&self, principal: &str) -> &[Arc<Acl>] {
        self.writers.get(principal).map_or(&[], |list| list)
    }
}

/// The lists whose keys begin `name`, longest first.
///
/// The nearest key at or before a text is either a prefix of it, or shows how much of it no key begins with.
fn prefixes<'a>(lists: &'a Lists, name: &'a str) -> impl Iterator<Item = &'a [Arc<Acl>]> {
    let mut rest = name;
    std::iter::from_fn(move || {
        loop {
            // No key is empty, so this ends when nothing is left.
            let (key, list) = lists.get_prev(rest)?;
            let shared = key.bytes().zip(rest.bytes()).take_while(|(a, b)| a == b).count();
            let is_prefix = shared == key.len();
            rest = &rest[..rest.floor_char_boundary(shared - usize::from(is_prefix))];
            if is_prefix {
                return Some(list.as_slice());
            }
        }
    })
}

fn is_on_writing(acl: &Acl) -> bool {
    acl.resource_type == ResourceType::Topic && matches!(acl.operation, Operation::Write | Operation::All)
}

fn position(list: &[Arc<Acl>], acl: &Acl) -> Result<usize, usize> {
    list.binary_search_by(|listed| Acl::cmp(listed, acl))
}

fn add(lists: &mut Lists, key: &str, acl: &Arc<Acl>) {
    let list = Arc::make_mut(lists.entry(key.into()).or_default());
    if let Err(position) = position(list, acl) {
        list.insert(position, acl.clone());
    }
}

fn take(lists: &mut Lists, key: &str, acl: &Acl) {
    let Some(list) = lists.get_mut(key).map(Arc::make_mut) else { return };
    if let Ok(position) = position(list, acl) {
        list.remove(position);
    }
    if list.is_empty() {
        lists.remove(key);
    }
}
