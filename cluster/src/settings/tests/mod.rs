//! Tests of the settings, over a small file that each test adds its lines to.

mod altering;
mod describing;
mod environment;
mod layering;
mod loading;
mod reading;
mod reference;

use std::path::Path;

use super::{Layers, NodeSettings, Overrides, SettingsError};

/// What a test adds starts on line 5.
const FILE: &str = "process.roles=broker,controller
node.id=1
listeners=PLAINTEXT://:9092,CONTROLLER://:9093
controller.listener.names=CONTROLLER
";

fn load_file(text: &str) -> Result<NodeSettings, SettingsError> {
    NodeSettings::load(Some((Path::new("server.properties"), text.as_bytes())), &[])
}

fn node(lines: &str) -> NodeSettings {
    load_file(&format!("{FILE}{lines}")).unwrap()
}

fn overrides(pairs: &[(&str, &str)]) -> Overrides {
    pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect()
}

/// A node on which nothing was altered.
fn unaltered(node: &NodeSettings) -> Layers<'_> {
    static NONE: Overrides = Overrides::new();
    Layers { node, cluster: &NONE, broker: &NONE }
}
