//! How logs reach their files: by name through their folder, by descriptor through a bounded cache.

mod cache;
mod damage;
mod directory;
mod folder;
mod log_file;
mod pool;
mod unsynced;

pub use cache::FileCache;
pub(crate) use cache::MIN_FILES_FOR_VOLUME_SYNC;
pub(crate) use directory::Directory;
pub use folder::LogName;
pub(crate) use folder::{Folder, Syncing, segment_name};
pub(crate) use log_file::{Damage, LogFile};
pub(crate) use pool::{Evict, Lease};
pub(crate) use unsynced::Changes;
