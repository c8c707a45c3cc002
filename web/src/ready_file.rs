//! A health check that needs no listener: a file that is fresh for as long as the node is ready.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use ottla_broker::{Handle, Health};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

const INTERVAL: Duration = Duration::from_secs(1);

/// Ends with the node, and leaves no file.
pub(crate) async fn keep(path: Option<PathBuf>, handle: Handle) {
    let Some(path) = path else { return };
    let (mut has_warned, mut is_closing) = (false, false);
    loop {
        let (own, is_ready) = (path.clone(), !is_closing && handle.health() == Health::Ready);
        let shown = spawn_blocking(move || show(&own, is_ready)).await;
        if let (Ok(Err(cause)), false) = (shown, has_warned) {
            tracing::warn!(
                "Cannot write {path:?}: {cause}. Give --ready-file a path that this user may write"
            );
            has_warned = true;
        }
        if is_closing {
            return;
        }
        is_closing = timeout(INTERVAL, handle.closing()).await.is_ok();
    }
}

/// A file with content is never one of ours, so a slip in the path deletes nothing.
fn show(path: &Path, is_ready: bool) -> io::Result<()> {
    if is_ready {
        File::options().append(true).create(true).open(path)?.set_modified(SystemTime::now())
    } else if fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() == 0) {
        fs::remove_file(path)
    } else {
        Ok(())
    }
}
