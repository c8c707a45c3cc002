//! The table's own rules, and the reference page that is made from it.

#![allow(clippy::disallowed_methods, reason = "the page is a file of the repository")]

use std::collections::BTreeSet;
use std::{env, fs};

use crate::settings::layers::{Overrides, View};
use crate::settings::setting::{Range, Setting};
use crate::settings::table;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/settings.md");
const INTRODUCTION: &str = include_str!("reference.md");

#[test]
fn names_are_unique_defaults_are_valid_and_everything_has_help() {
    for settings in [
        table::broker_settings().collect::<Vec<_>>(),
        table::topic_settings().collect(),
        table::group_settings().collect(),
    ] {
        let mut names = BTreeSet::new();
        for setting @ &Setting { name, default, help, .. } in settings {
            assert!(names.insert(name), "{name} is listed twice");
            assert_eq!(default.map(|value| setting.accept(value).unwrap()).as_deref(), default, "{name}");
            assert!(help.ends_with('.'), "{name} needs a sentence of help");
            assert_eq!(help.starts_with("No effect"), !setting.has_effect, "{name}");
        }
    }
}

#[test]
fn the_reference_page_is_fresh() {
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(PAGE, page()).unwrap();
    }
    assert!(
        fs::read_to_string(PAGE).unwrap() == page(),
        "docs/settings.md is stale. Run `UPDATE_DOCS=1 cargo test -p ottla-cluster reference`"
    );
}

fn page() -> String {
    let mut page = format!("{INTRODUCTION}\n## Broker settings\n");
    for (heading, settings) in table::SECTIONS {
        page += &format!(
            "\n### {heading}\n\n| Name | Default | Values | Dynamic | Meaning |\n|---|---|---|---|---|\n"
        );
        page.extend(settings.iter().copied().map(broker_row));
    }
    page += "\n## Topic settings\n\nAll are dynamic.\n\n";
    page += "| Name | Default | Values | Broker setting | Meaning |\n|---|---|---|---|---|\n";
    page.extend(table::topic_settings().map(own_row));
    page += "\n## Group settings\n\nAll are dynamic, and may be set before the group exists.\n\n";
    page += "| Name | Default | Values | Broker setting | Meaning |\n|---|---|---|---|---|\n";
    page.extend(table::group_settings().map(own_row));

    page +=
        "\n## Settings that stop the start\n\n| Name | Accepted, besides no value | Why |\n|---|---|---|\n";
    page.extend(table::broker_settings().filter_map(refusal_row));

    page += "\n## Settings without effect\n\nThose marked * are also accepted at run time.\n";
    let ignored = table::WITHOUT_EFFECT.iter().filter(|settings| settings[0].limitation.is_none());
    page.extend(ignored.map(|settings| paragraph(settings)));
    page
}

fn broker_row(setting: &'static Setting) -> String {
    let default = match (setting.default, setting.fallback) {
        (Some(value), _) => code(value),
        (None, Some(fallback)) => format!("from {}", code(fallback.name)),
        (None, None) => String::new(),
    };
    row(setting, &default, if setting.is_dynamic { "yes" } else { "" })
}

fn own_row(setting: &'static Setting) -> String {
    let own = Overrides::new();
    let view = View::of_topic_alone(&own);
    let default =
        view.optional::<i64>(setting).map_or(view.text(setting).to_owned(), |number| number.to_string());
    row(setting, &code(&default), &code(setting.fallback.map_or("", |broker| broker.name)))
}

fn row(setting: &Setting, default: &str, extra: &str) -> String {
    let values = match (setting.limitation, setting.range) {
        (Some(limitation), _) => limitation.allowed.join(", "),
        _ if let Some([min, max]) = setting.bounds => format!("{} to {}", code(min.name), code(max.name)),
        (None, Range::Any) => format!("{:?}", setting.kind).to_lowercase(),
        (None, Range::Whole { min: i64::MIN, .. }) => "any number".to_owned(),
        (None, range) => range.to_string().replace("a whole number from ", "").replace("one of ", ""),
    };
    format!("| `{}` | {default} | {values} | {extra} | {} |\n", setting.name, setting.help)
}

fn refusal_row(setting: &Setting) -> Option<String> {
    let limitation = setting.limitation?;
    let (why, _remedy) = limitation.reason.split_once(". ")?;
    Some(format!("| `{}` | {} | {why}. |\n", setting.name, code(&limitation.allowed.join(","))))
}

fn paragraph(settings: &[&Setting]) -> String {
    let name = |setting: &&Setting| code(setting.name) + if setting.is_dynamic { r"\*" } else { "" };
    format!("\n**{}**\n{}\n", settings[0].help, settings.iter().map(name).collect::<Vec<_>>().join(", "))
}

fn code(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("`{text}`") }
}
