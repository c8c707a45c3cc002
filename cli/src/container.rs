//! `ottla start --from-env`: what Apache Kafka's container image does before it starts a node.

use std::io::ErrorKind;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::{env, fs};

use ottla_cluster::folders::{self, FormatOptions, InitialQuorum};
use ottla_cluster::settings::{Address, NodeSettings, Variable, properties};
use ottla_storage::disk::OsDisk;

use crate::error::Error;
use crate::settings;

const MOUNTED_FILE: &str = "/mnt/shared/config/server.properties";
pub(crate) const SECRETS_DIR: &str = "/etc/kafka/secrets";
/// That of Kafka's image, which scripts and tests have come to expect.
const DEFAULT_CLUSTER_ID: &str = "5L6g3nShT-eMCtK--X86sw";

/// Variables that name a file among the secrets, and the settings that get its path.
const STORES: [(&str, &str); 2] = [
    ("KAFKA_SSL_KEYSTORE_FILENAME", "ssl.keystore.location"),
    ("KAFKA_SSL_TRUSTSTORE_FILENAME", "ssl.truststore.location"),
];
/// The same for settings that get the file's content.
const PASSWORDS: [(&str, &str); 3] = [
    ("KAFKA_SSL_KEY_CREDENTIALS", "ssl.key.password"),
    ("KAFKA_SSL_KEYSTORE_CREDENTIALS", "ssl.keystore.password"),
    ("KAFKA_SSL_TRUSTSTORE_CREDENTIALS", "ssl.truststore.password"),
];

pub(crate) fn load(file: Option<&Path>, overrides: &[(String, String)]) -> Result<NodeSettings, Error> {
    // A file that this user may not see must stop the start, or the node would run without its security settings.
    let is_absent =
        fs::symlink_metadata(MOUNTED_FILE).is_err_and(|cause| cause.kind() == ErrorKind::NotFound);
    let file = file.or((!is_absent).then_some(Path::new(MOUNTED_FILE)));
    let mut variables = Vec::new();
    for (name, value) in env::vars_os() {
        let name = name.to_string_lossy();
        if !STORES.iter().chain(&PASSWORDS).any(|(special, _)| name == *special) {
            variables.extend(Variable::read(&name, &value.to_string_lossy())?);
        }
    }
    for (name, key) in STORES {
        variables.extend(secret(name).map(|path| Variable::standing_for(name, key, &path.to_string_lossy())));
    }
    for (name, key) in PASSWORDS {
        let Some(path) = secret(name) else { continue };
        let text = |bytes: Vec<u8>| properties::decode(&bytes).ok_or(ErrorKind::InvalidData.into());
        let password = settings::read(&path).and_then(text).map_err(|cause| Error::Secret { name, cause })?;
        variables.push(Variable::standing_for(name, key, password.trim_end_matches(['\r', '\n'])));
    }
    settings::load_with(file, |file| NodeSettings::load_in_container(file, variables, overrides))
}

fn secret(variable: &str) -> Option<PathBuf> {
    env::var_os(variable).filter(|name| !name.is_empty()).map(|name| Path::new(SECRETS_DIR).join(name))
}

/// Formats a node that has never run. An empty folder beside formatted ones is left for the start to refuse: it may
/// stand for a volume that was not mounted, whose partitions would then begin again from nothing.
pub(crate) fn format_if_new(settings: &NodeSettings) -> Result<(), Error> {
    let given = env::var("CLUSTER_ID").ok().filter(|id| !id.is_empty());
    let inspection = folders::inspect(&OsDisk, settings);
    if !inspection.is_unformatted() {
        return match (inspection.cluster_id(), given) {
            (Some(found), Some(given)) if found != given => {
                Err(Error::OtherCluster { found: found.to_owned(), given })
            }
            _ => Ok(()),
        };
    }
    let options = FormatOptions {
        cluster_id: given.unwrap_or_else(|| DEFAULT_CLUSTER_ID.to_owned()),
        quorum: initial_quorum(settings),
        ..FormatOptions::default()
    };
    for dir in folders::format(&OsDisk, settings, &options, ottla_broker::random_seed())? {
        tracing::info!("Formatted {dir:?} for the cluster {:?}", options.cluster_id);
    }
    Ok(())
}

/// A controller that knows of other machines never founds a quorum by itself: after the loss of its volume, that
/// would be a second one.
fn initial_quorum(settings: &NodeSettings) -> Option<InitialQuorum> {
    if !settings.is_controller() || !settings.static_voters.is_empty() {
        return None;
    }
    let own = settings.controller_advertised.as_ref()?;
    let is_own = |Address { host, port }: &Address| {
        let is_loopback =
            host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        (is_loopback || *host == own.host) && *port == own.port
    };
    let is_alone = settings.bootstrap_servers.iter().all(is_own);
    Some(if is_alone { InitialQuorum::Standalone } else { InitialQuorum::Joining })
}
