//! Gathers a node's settings from its file and the command line.

use std::fs::File;
use std::io::{self, Read};
use std::path::{self, Path};

use ottla_cluster::settings::{NodeSettings, SettingsError, properties};

use crate::error::Error;

/// Splits the text of each `--override`.
pub(crate) fn parse_overrides(texts: &[String]) -> Result<Vec<(String, String)>, Error> {
    let parse = |(position, text): (usize, &String)| match text.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => Ok((key.trim().to_owned(), value.to_owned())),
        _ => Err(Error::Override { position }),
    };
    (1..).zip(texts).map(parse).collect()
}

pub(crate) fn load(file: Option<&Path>, overrides: &[(String, String)]) -> Result<NodeSettings, Error> {
    load_with(file, |file| NodeSettings::load(file, overrides))
}

pub(crate) fn load_with(
    file: Option<&Path>,
    load: impl FnOnce(Option<(&Path, &[u8])>) -> Result<NodeSettings, SettingsError>,
) -> Result<NodeSettings, Error> {
    let read = |path: &Path| read(path).map_err(|cause| Error::SettingsFile { path: path.to_owned(), cause });
    let bytes = file.map(read).transpose()?;
    let mut settings = load(file.zip(bytes.as_deref()))?;
    // A message about "data" would not show that the command ran in the wrong folder.
    for dir in settings.log_dirs.iter_mut().chain([&mut settings.metadata_dir]) {
        *dir = path::absolute(&dir).map_err(Error::WorkingDirectory)?;
    }
    Ok(settings)
}

/// Reads just enough to tell that a file is too large.
#[allow(clippy::disallowed_methods, reason = "the file may be a pipe or read-only, and no node runs yet")]
pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    File::open(path)?.take(properties::MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
