//! Reads the small files that settings name.

use std::fs::File;
use std::io::Read;
use std::path::Path;

/// Twenty times a store of every public authority.
const MAX_FILE_BYTES: u64 = 4 << 20;

/// The error is a sentence that names the file.
#[allow(clippy::disallowed_methods, reason = "these are the operator's files, outside the simulation")]
pub(crate) fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)) {
        Ok(len) if len as u64 <= MAX_FILE_BYTES => Ok(bytes),
        Ok(_) => Err(format!("{path:?} has more than {} MiB. Check the path", MAX_FILE_BYTES >> 20)),
        Err(cause) => Err(format!("cannot read {path:?}: {cause}. Check the path and its permissions")),
    }
}
