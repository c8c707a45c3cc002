//! The syntax of a properties file, apart from the settings, which are far slower to check.
//!
//! Properties that are written back read the same.

use ottla_cluster::settings::properties::{self, Property};

use crate::Target;

pub(crate) const TARGET: Target = Target { name: "properties", seeds, check };

pub(super) const SYNTAX: &str = "# a comment\r\nbroker.rack : caf\\u00e9\\ud83d\\ude00\n\
    controller.quorum.voters 1@[::1]:9093,\\\n  2@b:9093\nlistener.name.controller.ssl.key.password=secret\n";

fn check(input: &[u8]) {
    let Ok(read) = properties::parse(input) else { return };
    let written: String =
        read.iter().map(|it| format!("{}={}\n", escape(&it.key), escape(&it.value))).collect();
    let pairs =
        |all: &[Property]| all.iter().map(|it| (it.key.clone(), it.value.clone())).collect::<Vec<_>>();
    assert_eq!(pairs(&properties::parse(written.as_bytes()).unwrap()), pairs(&read));
}

fn escape(text: &str) -> String {
    text.encode_utf16().map(|unit| format!("\\u{unit:04x}")).collect()
}

fn seeds() -> Vec<Vec<u8>> {
    let wide = [0xFEFF].into_iter().chain(SYNTAX.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    vec![SYNTAX.into(), wide]
}
