//! The report of `storage info`. It takes no lock, so it works beside a running node.

use std::fmt;
use std::path::PathBuf;

use ottla_storage::disk::Disk;

use super::{Identity, Survey, exists, paths};
use crate::settings::NodeSettings;

/// The state of a node's folders. It displays in the layout of `kafka-storage info`.
#[derive(Debug)]
pub struct Inspection {
    found: Vec<PathBuf>,
    identity: Option<Identity>,
    problems: Vec<String>,
    is_unformatted: bool,
}

pub fn inspect(disk: &dyn Disk, settings: &NodeSettings) -> Inspection {
    let (mut found, mut problems) = (Vec::new(), Vec::new());
    let mut survey = Survey::default();
    let mut is_any_refused = false;
    for path in paths(settings) {
        let exists = exists(disk, path);
        found.extend(exists.then(|| path.to_owned()));
        let visit = survey.visit(disk, path, settings.node_id);
        is_any_refused |= visit.is_err();
        match visit {
            Err(refusal) => problems.push(format!("{refusal}.")),
            Ok(()) if !exists => problems.push(format!("{} does not exist", path.display())),
            Ok(()) if survey.unformatted.contains(&path) => {
                problems.push(format!("{} is not formatted.", path.display()));
            }
            Ok(()) => {}
        }
    }
    let identity = survey.formatted.into_iter().next().map(|(_, identity)| identity);
    Inspection { is_unformatted: identity.is_none() && !is_any_refused, found, identity, problems }
}

impl Inspection {
    pub fn has_problems(&self) -> bool {
        !self.problems.is_empty()
    }

    pub fn cluster_id(&self) -> Option<&str> {
        self.identity.as_ref().map(|identity| identity.cluster_id.as_str())
    }

    /// Whether no folder has been formatted, by Ottla or by anything else.
    pub fn is_unformatted(&self) -> bool {
        self.is_unformatted
    }
}

impl fmt::Display for Inspection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let found: Vec<_> = self.found.iter().map(|path| path.display()).collect();
        section(f, "Found log directory:", "Found log directories:", &found)?;
        if let Some(identity) = &self.identity {
            let pairs = identity.properties().map(|(key, value)| format!("{key}={value}"));
            writeln!(f, "Found metadata: {{{}}}\n", pairs.join(", "))?;
        }
        section(f, "Found problem:", "Found problems:", &self.problems)
    }
}

fn section(f: &mut fmt::Formatter<'_>, one: &str, many: &str, lines: &[impl fmt::Display]) -> fmt::Result {
    match lines {
        [] => return Ok(()),
        [_] => writeln!(f, "{one}")?,
        _ => writeln!(f, "{many}")?,
    }
    lines.iter().try_for_each(|line| writeln!(f, "  {line}"))?;
    writeln!(f)
}
