//! Kafka's config providers, which keep secrets out of the properties file: `${name:path:key}` or `${name:key}`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use super::properties::{self, MAX_FILE_BYTES};
use super::setting::items;

const PREFIX: &str = "config.providers";
const PACKAGE: &str = "org.apache.kafka.common.config.provider.";

#[derive(Clone, Default)]
pub struct Providers(BTreeMap<String, Provider>);

#[derive(Clone)]
enum Provider {
    /// A key in a properties file.
    File(Allowed),
    /// The content of a file in a folder.
    Directory(Allowed),
    /// A variable whose whole name matches the pattern.
    Environment(Regex),
}

/// The paths that may be read, with all that is under them. None means any.
#[derive(Clone)]
struct Allowed(Vec<PathBuf>);

impl Providers {
    /// Whether a key is one provider's class or parameter.
    pub(super) fn owns(key: &str) -> bool {
        key.strip_prefix(PREFIX).is_some_and(|rest| rest.ends_with(".class") || rest.contains(".param."))
    }

    /// An error has the key to blame, and the problem.
    pub fn read<'a>(value: impl Fn(&str) -> Option<&'a str>) -> Result<Self, (String, String)> {
        let named = |name: &str| {
            let key = |end: &str| format!("{PREFIX}.{name}.{end}");
            let allowed = || {
                Allowed(
                    value(&key("param.allowed.paths"))
                        .into_iter()
                        .flat_map(items)
                        .map(without_parents)
                        .collect(),
                )
            };
            let provider = match value(&key("class")).and_then(|class| class.trim().strip_prefix(PACKAGE)) {
                Some("FileConfigProvider") => Provider::File(allowed()),
                Some("DirectoryConfigProvider") => Provider::Directory(allowed()),
                Some("EnvVarConfigProvider") => {
                    let key = key("param.allowlist.pattern");
                    let pattern = Regex::new(&format!("^(?:{})$", value(&key).map_or(".*", str::trim)));
                    Provider::Environment(
                        pattern.map_err(|error| (key, format!("{error}. Reword the pattern")))?,
                    )
                }
                _ => {
                    let remedy = format!(
                        "{PACKAGE}FileConfigProvider, DirectoryConfigProvider or EnvVarConfigProvider"
                    );
                    return Err((
                        key("class"),
                        format!("Ottla cannot run Java classes. Set this to {remedy}"),
                    ));
                }
            };
            Ok((name.to_owned(), provider))
        };
        items(value(PREFIX).unwrap_or_default()).map(named).collect::<Result<_, _>>().map(Self)
    }

    /// Where Kafka would leave a variable as it stands, a secret would be one that anybody can guess. So that is an error.
    pub fn expand(&self, mut text: &str, is_secret: bool) -> Result<String, String> {
        let mut expanded = String::new();
        while let Some((before, rest)) = text.split_once("${")
            && let Some((variable, after)) = rest.split_once('}')
        {
            expanded.push_str(before);
            match variable.split_once(':').map(|(name, address)| (self.0.get(name), address)) {
                Some((Some(provider), address)) => expanded.push_str(&provider.look_up(address)?),
                Some((None, _)) if is_secret => {
                    return Err(format!("it names a provider that {PREFIX} lacks. Add it"));
                }
                _ => expanded.push_str(&format!("${{{variable}}}")),
            }
            text = after;
        }
        Ok(expanded + text)
    }
}

impl Provider {
    fn look_up(&self, address: &str) -> Result<String, String> {
        let (path, key) = address.split_once(':').unwrap_or(("", address));
        match self {
            Self::File(allowed) => {
                let properties = properties::parse(&allowed.read(Path::new(path))?);
                let mut properties = properties.map_err(|error| format!("{path:?}: {error}"))?.into_iter();
                let found = properties.rfind(|property| property.key == key).map(|property| property.value);
                found.ok_or_else(|| format!("{path:?} has no key {key:?}. Add it"))
            }
            Self::Directory(_) if key.contains('/') => {
                Err(format!("{key:?} is not in {path:?} itself. Name its folder"))
            }
            Self::Directory(allowed) => {
                Ok(String::from_utf8_lossy(&allowed.read(&Path::new(path).join(key))?).into())
            }
            Self::Environment(pattern) if pattern.is_match(key) => {
                std::env::var(key).map_err(|_| format!("the environment has no text for {key:?}. Set it"))
            }
            Self::Environment(_) => {
                Err(format!("{key:?} is outside the provider's allowlist.pattern. Widen that"))
            }
        }
    }
}

impl Allowed {
    #[allow(clippy::disallowed_methods, reason = "these are the operator's files, outside the simulation")]
    fn read(&self, path: &Path) -> Result<Vec<u8>, String> {
        if !self.0.is_empty() && !self.0.iter().any(|allowed| without_parents(path).starts_with(allowed)) {
            return Err(format!("{path:?} is outside the provider's allowed.paths. Add it there"));
        }
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)) {
            Ok(..=MAX_FILE_BYTES) => Ok(bytes),
            Ok(_) => Err(format!("{path:?} has more than {MAX_FILE_BYTES} bytes. Check the path")),
            Err(cause) => Err(format!("cannot read {path:?}: {cause}. Check the path and its permissions")),
        }
    }
}

/// Links are not followed, since a mounted secret is one whose target changes.
fn without_parents(path: impl AsRef<Path>) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.as_ref().components() {
        if part != std::path::Component::ParentDir || plain.ends_with("..") || !plain.pop() {
            plain.push(part);
        }
    }
    plain
}
