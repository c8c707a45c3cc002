//! `ottla dev`: runs a node on loopback with no file, and formats its folder on first use.

mod cluster;
mod ports;

use std::env;
use std::path::{Path, PathBuf};

use ottla_cluster::folders::{self, FormatOptions, InitialQuorum};
use ottla_cluster::settings::NodeSettings;
use ottla_storage::disk::{Disk, OsDisk};

use crate::arguments::Dev;
use crate::error::Error;
use crate::{logging, settings, storage};

const DEFAULT_PORT: u16 = 9092;

type Overrides = Vec<(String, String)>;

pub(crate) fn run(arguments: &Dev) -> Result<(), Error> {
    if arguments.nodes > 1 {
        return cluster::run(arguments);
    }
    if arguments.position.is_some() {
        cluster::stop_with_parent();
    }
    let mut overrides = overrides(arguments)?;
    let without_http = settings::load(None, &overrides)?;
    let held = ports::hold(&mut overrides, &without_http, arguments.position.unwrap_or(0).into());
    let settings = settings::load(None, &overrides)?;
    logging::to_stdout(&settings);
    if folders::inspect(&OsDisk, &settings).is_unformatted() {
        format(&settings, storage::random_uuid())?;
    }
    Ok(ottla_web::run(settings, held, None)?)
}

fn overrides(arguments: &Dev) -> Result<Overrides, Error> {
    let given = settings::parse_overrides(&arguments.overrides)?;
    // A developer's group has one consumer, which should not wait for others.
    let mut overrides = vec![("group.initial.rebalance.delay.ms".to_owned(), "0".to_owned())];
    if !given.iter().any(|(key, _)| key == "log.dirs" || key == "log.dir") {
        overrides.push(("log.dirs".to_owned(), data_dir(arguments, "ottla/dev")?));
    }
    overrides
        .extend(arguments.port.map(|port| ("listeners".to_owned(), format!("PLAINTEXT://127.0.0.1:{port}"))));
    overrides.extend(given);
    Ok(overrides)
}

fn data_dir(arguments: &Dev, default_name: &str) -> Result<String, Error> {
    let dir = arguments.data_dir.clone().or_else(|| default_data_dir(default_name)).ok_or(Error::NoHome)?;
    if dir.is_empty() || dir.contains(',') { Err(Error::DataDirName(dir)) } else { Ok(dir) }
}

fn default_data_dir(name: &str) -> Option<String> {
    let chosen = env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|dir| dir.is_absolute());
    let base = chosen.or_else(|| Some(env::home_dir()?.join(".local/share")))?;
    base.join(name).into_os_string().into_string().ok()
}

fn format(settings: &NodeSettings, cluster_id: String) -> Result<(), Error> {
    settings.log_dirs.iter().try_for_each(|dir| check_unused(dir))?;
    let options = FormatOptions {
        cluster_id,
        quorum: settings.static_voters.is_empty().then_some(InitialQuorum::Standalone),
        ..FormatOptions::default()
    };
    for dir in folders::format(&OsDisk, settings, &options, ottla_broker::random_seed())? {
        tracing::info!("Formatted {dir:?} for the new cluster {}", options.cluster_id);
    }
    Ok(())
}

/// A node takes any folder called `name-1` for a partition, so a slip such as `--data-dir .` must not hand it
/// a user's own folders.
fn check_unused(dir: &Path) -> Result<(), Error> {
    // Formatting reports a folder that cannot be listed.
    let entries = OsDisk.list(dir).unwrap_or_default();
    let is_expected = |name: &str| name.starts_with(['.', '_']) || name == "lost+found";
    match entries.into_iter().find(|entry| entry.is_dir && !is_expected(&entry.name)) {
        Some(entry) => Err(Error::DataDirInUse { dir: dir.to_owned(), entry: entry.name }),
        None => Ok(()),
    }
}
