//! What each request needs of its caller. A subject's permissions are those of its topic.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::config::Scope;
use super::{Error, Mode, Request, Step};

/// An operation of Kafka's ACLs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Action {
    Describe,
    Write,
    Delete,
    AlterConfigs,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Permission {
    pub action: Action,
    /// Without one, it is about the cluster.
    pub topic: Option<String>,
}

impl Permission {
    /// A subject that names no topic stands for a topic of its own name, so that prefixed ACLs cover it.
    fn on_subject(action: Action, subject: &str) -> Self {
        let topic =
            subject.strip_suffix("-value").or_else(|| subject.strip_suffix("-key")).unwrap_or(subject);
        Self { action, topic: Some(topic.to_owned()) }
    }

    fn to_configure(scope: &Scope) -> Self {
        match scope {
            Some(subject) => Self::on_subject(Action::AlterConfigs, subject),
            None => Self { action: Action::AlterConfigs, topic: None },
        }
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.topic {
            Some(topic) => write!(f, "{:?} on the topic '{topic}'", self.action),
            None => write!(f, "{:?} on the cluster", self.action),
        }
    }
}

impl Request {
    /// `None` where the answer holds only what the caller may see, or what every caller may.
    pub fn needs(&self) -> Option<Permission> {
        let (action, subject) = match self {
            Self::Subjects(_)
            | Self::Schemas { .. }
            | Self::Schema { .. }
            | Self::SubjectsOf { .. }
            | Self::VersionsOf { .. }
            | Self::Resolve(_) => return None,
            Self::Versions { subject, .. }
            | Self::Version { subject, .. }
            | Self::LatestWith { subject, .. }
            | Self::ReferencedBy { subject, .. }
            | Self::LookUp { subject, .. }
            | Self::Check { subject, .. } => (Action::Describe, subject),
            Self::Config { scope, .. } | Self::Mode { scope, .. } => (Action::Describe, scope.as_ref()?),
            Self::Register { subject, .. } => (Action::Write, subject),
            Self::DeleteSubject { subject, .. } | Self::DeleteVersion { subject, .. } => {
                (Action::Delete, subject)
            }
            // An import chooses ids, which all subjects share.
            Self::SetMode { mode: Mode::Import, .. } => return Some(Permission::to_configure(&None)),
            Self::SetConfig { scope, .. }
            | Self::SetMode { scope, .. }
            | Self::DeleteConfig(scope)
            | Self::DeleteMode(scope) => return Some(Permission::to_configure(scope)),
        };
        Some(Permission::on_subject(action, subject))
    }
}

impl Step<'_> {
    pub(super) fn authorize(&self, request: &Request) -> Result<(), Error> {
        request.needs().map_or(Ok(()), |permission| self.require(permission))
    }

    pub(super) fn authorize_reading(&self, subject: &str) -> Result<(), Error> {
        self.require(Permission::on_subject(Action::Describe, subject))
    }

    pub(super) fn may_read(&self, subject: &str) -> bool {
        self.authorize_reading(subject).is_ok()
    }

    fn require(&self, permission: Permission) -> Result<(), Error> {
        if (self.context.may)(&permission) { Ok(()) } else { Err(Error::Denied(permission)) }
    }
}
