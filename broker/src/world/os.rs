//! Facts about the machine and the process.

use std::num::NonZero;
use std::path::{Path, PathBuf};

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// Stands in for an unlimited number of descriptors, which the kernel would refuse as a soft limit.
const PLENTY_OF_DESCRIPTORS: u64 = 1 << 20;

/// Random bits from the operating system.
pub fn random_seed() -> u64 {
    getrandom::u64().expect("the operating system supplies random numbers")
}

/// Enough random bits for a unique id.
pub fn random_bits() -> u128 {
    u128::from(random_seed()) << 64 | u128::from(random_seed())
}

pub(crate) fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, NonZero::get)
}

pub(crate) fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// What Kafka's scripts would give to Java. It may name a JAAS file.
pub(crate) fn java_options() -> Option<String> {
    std::env::var("KAFKA_OPTS").ok()
}

/// Raises the soft limit on open descriptors as far as is allowed, and returns it.
pub(crate) fn raise_descriptor_limit() -> usize {
    let before = getrlimit(Resource::Nofile);
    let wanted = before.maximum.unwrap_or(PLENTY_OF_DESCRIPTORS);
    let limit = match setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), ..before }) {
        Ok(()) => wanted,
        Err(_) => before.current.unwrap_or(PLENTY_OF_DESCRIPTORS),
    };
    limit.try_into().unwrap_or(usize::MAX)
}

/// The path from the root, with links followed.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Whether the system may empty this folder at a restart, or after a while.
pub(crate) fn is_temporary(path: &Path) -> bool {
    let path = real_path(path);
    let roots = [std::env::temp_dir(), "/tmp".into(), "/var/tmp".into(), "/dev/shm".into()];
    roots.iter().any(|root| path.starts_with(real_path(root)))
}
