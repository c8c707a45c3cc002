//! `meta.properties`: whose a folder is, and in which format. It has Kafka's keys and one more.

use std::fmt::Write;
use std::io::ErrorKind;
use std::path::Path;
use std::str::FromStr;

use ottla_protocol::{DirectoryId, NodeId};
use ottla_storage::disk::{Disk, replace_file};

use super::FolderError;
use crate::settings::properties::{self, Property};

const FILE_NAME: &str = "meta.properties";

const CLUSTER_KEY: &str = "cluster.id";
const DIRECTORY_KEY: &str = "directory.id";
const NODE_KEY: &str = "node.id";
const FORMAT_KEY: &str = "ottla.format.version";
const KAFKA_VERSION_KEY: &str = "version";

/// Covers every file in the folder. Raise it when an older build would misread one.
pub(super) const FORMAT_VERSION: u32 = 1;

#[derive(Debug)]
pub(super) struct Identity {
    pub cluster_id: String,
    pub node: NodeId,
    pub directory: DirectoryId,
}

impl Identity {
    /// `None` if the folder is not formatted.
    pub(super) fn read(disk: &dyn Disk, dir: &Path) -> Result<Option<Self>, FolderError> {
        let path = dir.join(FILE_NAME);
        match disk.read(&path) {
            // A file that does not parse is reported as lacking its first key.
            Ok(bytes) => Self::parse(dir, &properties::parse(&bytes).unwrap_or_default()).map(Some),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(FolderError::unreadable(&path, error)),
        }
    }

    pub(super) fn write(&self, disk: &dyn Disk, dir: &Path) -> Result<(), FolderError> {
        let lines = self.properties().map(|(key, value)| format!("{key}={}\n", escape(&value)));
        replace_file(disk, &dir.join(FILE_NAME), lines.concat().as_bytes())
            .map_err(|error| FolderError::unwritable(dir, error))
    }

    /// Whether a value would be read back as it was written. Reading drops spaces from its end.
    pub(super) fn can_hold(value: &str) -> bool {
        let read = properties::parse(format!("{CLUSTER_KEY}={}", escape(value)).as_bytes());
        read.is_ok_and(|properties| properties.iter().all(|property| property.value == value))
    }

    pub(super) fn properties(&self) -> [(&'static str, String); 5] {
        [
            (CLUSTER_KEY, self.cluster_id.clone()),
            (DIRECTORY_KEY, self.directory.to_string()),
            (NODE_KEY, self.node.to_string()),
            (FORMAT_KEY, FORMAT_VERSION.to_string()),
            (KAFKA_VERSION_KEY, "1".to_owned()),
        ]
    }

    pub(super) fn check_cluster(&self, dir: &Path, expected: &str) -> Result<(), FolderError> {
        if self.cluster_id == expected {
            return Ok(());
        }
        let found = self.cluster_id.clone();
        Err(FolderError::OtherCluster { path: dir.to_owned(), found, expected: expected.to_owned() })
    }

    fn parse(dir: &Path, properties: &[Property]) -> Result<Self, FolderError> {
        let has = |key| properties.iter().any(|property| property.key == key);
        if has(KAFKA_VERSION_KEY) && !has(FORMAT_KEY) {
            return Err(FolderError::WrittenByKafka(dir.to_owned()));
        }
        // The format comes first, because a newer one may have other keys.
        match value(dir, properties, FORMAT_KEY)? {
            found if found > FORMAT_VERSION => Err(FolderError::NewerFormat { path: dir.to_owned(), found }),
            _ => Ok(Self {
                cluster_id: value(dir, properties, CLUSTER_KEY)?,
                node: NodeId(value(dir, properties, NODE_KEY)?),
                directory: value(dir, properties, DIRECTORY_KEY)?,
            }),
        }
    }
}

fn value<T: FromStr>(dir: &Path, properties: &[Property], key: &'static str) -> Result<T, FolderError> {
    let found = properties.iter().rfind(|property| property.key == key);
    let value = found.and_then(|property| property.value.parse().ok());
    value.ok_or_else(|| FolderError::DamagedIdentity { file: dir.join(FILE_NAME), key })
}

/// Plain ASCII reads the same in every encoding.
fn escape(value: &str) -> String {
    let mut escaped = String::new();
    for unit in value.encode_utf16() {
        match u8::try_from(unit) {
            Ok(byte) if byte.is_ascii_graphic() && byte != b'\\' => escaped.push(byte.into()),
            _ => write!(escaped, "\\u{unit:04X}").expect("writing to a string cannot fail"),
        }
    }
    escaped
}
