//! Deletion. A soft one hides versions and keeps their ids readable, and a permanent one then removes them.

use serde_json::Value;

use super::content::Content;
use super::records::{Change, Key};
use super::state::Version;
use super::{Error, Shown, Step, Which};

impl Step<'_> {
    pub(super) fn delete_subject(&mut self, subject: &str, permanent: bool) -> Result<Value, Error> {
        let all = self.registry.subject(subject, Shown::All)?;
        self.check_writable(Some(subject))?;
        let live = self.registry.versions_of(subject, Shown::Live);
        let deleted = match (permanent, live.is_empty()) {
            (false, true) => return Err(Error::SubjectDeleted(subject.to_owned())),
            (true, false) => return Err(Error::SubjectNotDeleted(subject.to_owned())),
            (false, false) => &live,
            (true, true) => &all,
        };
        for version in deleted {
            self.check_unreferenced(version, permanent, |referrer| *referrer.place.subject == *subject)?;
        }
        if permanent {
            // The newest first, since it may reference the older.
            self.changes.extend(all.iter().rev().map(|it| Change::Remove(Key::Version(it.place.clone()))));
            self.forget(subject);
        } else {
            // It takes the place of an earlier such record, and so must cover what that one did.
            self.changes
                .extend(all.last().map(|last| Change::DeleteSubject(subject.to_owned(), last.place.version)));
        }
        Ok(deleted.iter().map(|version| version.place.version).collect())
    }

    pub(super) fn delete_version(
        &mut self,
        subject: &str,
        which: Which,
        permanent: bool,
    ) -> Result<Value, Error> {
        let shown = if which == Which::Latest && !permanent { Shown::Live } else { Shown::All };
        let version = self.registry.find(subject, which, shown)?;
        self.check_writable(Some(subject))?;
        let (place, number) = (version.place.clone(), version.place.version);
        match (permanent, version.is_deleted) {
            (false, true) => return Err(Error::VersionDeleted(subject.to_owned(), number)),
            (true, false) => return Err(Error::VersionNotDeleted(subject.to_owned(), number)),
            _ => self.check_unreferenced(version, permanent, |referrer| referrer.place == place)?,
        }
        if permanent {
            self.changes.push(Change::Remove(Key::Version(place)));
            if self.registry.versions_of(subject, Shown::All).len() == 1 {
                self.forget(subject);
            }
        } else {
            let content = Content::clone(&version.content);
            self.changes.push(Change::Version { place, id: version.id, is_deleted: true, content });
        }
        Ok(number.into())
    }

    /// A soft-deleted schema can still be read by its id, and so needs what it references to exist.
    fn check_unreferenced(
        &self,
        version: &Version,
        permanent: bool,
        goes_too: impl Fn(&Version) -> bool,
    ) -> Result<(), Error> {
        if self.registry.referrers_of(&version.place).any(|it| (permanent || !it.is_deleted) && !goes_too(it))
        {
            return Err(Error::Referenced(version.place.subject.to_string(), version.place.version));
        }
        Ok(())
    }

    /// Removes what is left of a subject without versions.
    fn forget(&mut self, subject: &str) {
        let name = || subject.to_owned();
        let keys = [Key::DeleteSubject(name()), Key::Config(Some(name())), Key::Mode(Some(name()))];
        self.changes.extend(keys.map(Change::Remove));
    }
}
