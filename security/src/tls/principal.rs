//! `ssl.principal.mapping.rules`, which make a user's name of a certificate's subject.

use regex_lite::{Captures, Regex};

use crate::{SettingError, Settings};

const SETTING: &str = "ssl.principal.mapping.rules";
const NEXT_RULE: &str = r"^\s*(?:DEFAULT|RULE:((?:\\.|[^\\/])*)/((?:\\.|[^\\/])*)/([LU]?))?\s*(?:,|$)";
const FORM: &str =
    "Use RULE:pattern/replacement/ with L or U after it if wanted, or DEFAULT, with commas between";

pub(super) struct Rules(Vec<Rule>);

enum Rule {
    Default,
    Replace { whole: Regex, pattern: Regex, replacement: String, case: fn(&str) -> String },
}

impl Rules {
    pub(super) fn read(settings: &Settings) -> Result<Self, SettingError> {
        Self::parse(settings.get(SETTING).unwrap_or("DEFAULT"))
            .map_err(|problem| settings.error(SETTING, problem))
    }

    fn parse(mut text: &str) -> Result<Self, String> {
        let (next_rule, mut rules) = (Regex::new(NEXT_RULE).expect("the pattern is valid"), Vec::new());
        while !text.is_empty() {
            let found = next_rule.captures(text).ok_or_else(|| format!("{text:?} is no rule. {FORM}"))?;
            match found.get(1) {
                Some(pattern) => rules.push(Rule::replace(pattern.as_str(), &found[2], &found[3])?),
                None => rules.extend(found[0].contains("DEFAULT").then_some(Rule::Default)),
            }
            text = &text[found[0].len()..];
        }
        Ok(Self(rules))
    }

    /// By the first rule that matches the whole subject.
    pub(super) fn apply(&self, subject: &str) -> Result<String, String> {
        let user = self.0.iter().find_map(|rule| rule.apply(subject));
        user.ok_or_else(|| {
            format!("none of {SETTING} matches its certificate {subject:?}. Add one, or DEFAULT")
        })
    }
}

impl Rule {
    fn replace(pattern: &str, replacement: &str, flag: &str) -> Result<Self, String> {
        let compile = |text: &str| {
            Regex::new(text)
                .map_err(|error| format!("the pattern {pattern:?} cannot be used: {error}. Reword it"))
        };
        let case = match flag {
            "L" => str::to_lowercase,
            "U" => str::to_uppercase,
            _ => str::to_owned,
        };
        let (pattern, whole) = (compile(pattern)?, compile(&format!("^(?:{pattern})$"))?);
        Ok(Self::Replace { whole, pattern, replacement: replacement.to_owned(), case })
    }

    fn apply(&self, subject: &str) -> Option<String> {
        let Self::Replace { whole, pattern, replacement, case } = self else {
            return Some(subject.to_owned());
        };
        let replace = |groups: &Captures<'_>| expand(replacement, groups);
        whole.is_match(subject).then(|| case(&pattern.replace_all(subject, replace)))
    }
}

/// In Java's notation: `$1` takes as many digits as name a group, and is plain text if none do.
fn expand(replacement: &str, groups: &Captures<'_>) -> String {
    let (mut chars, mut expanded) = (replacement.chars(), String::new());
    while let Some(c) = chars.next() {
        match (c, group_at(chars.as_str(), groups)) {
            ('\\', _) => expanded.extend(chars.next()),
            ('$', Some((group, rest))) => {
                expanded.push_str(group);
                chars = rest.chars();
            }
            _ => expanded.push(c),
        }
    }
    expanded
}

/// The text of the group whose number or `{name}` is at the start, and what follows.
fn group_at<'r, 'g>(text: &'r str, groups: &Captures<'g>) -> Option<(&'g str, &'r str)> {
    let (group, rest) = match text.strip_prefix('{').and_then(|text| text.split_once('}')) {
        Some((name, rest)) => (groups.name(name), rest),
        None => (1..=text.bytes().take_while(u8::is_ascii_digit).count()).rev().find_map(|digits| {
            let number = text[..digits].parse().ok().filter(|&number| number < groups.len())?;
            Some((groups.get(number), &text[digits..]))
        })?,
    };
    Some((group.map_or("", |group| group.as_str()), rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_rule_that_matches_the_whole_subject_decides() {
        let rules = r"RULE:^CN=(.*?),OU=Apps$/$1/L, RULE:CN=([^,]+),OU=(\w+),O=a\/b/$1_x@$2\/$12$7/U,,
                      RULE:OU=Apps//, RULE:UID=(?<id>\d+)/u${id}/, DEFAULT";
        let rules = Rules::parse(rules).unwrap();

        for (subject, user) in [
            ("CN=Ann,OU=Apps", "ann"),
            ("CN=bo,OU=ops,O=a/b", "BO_X@OPS/BO2$7"),
            ("UID=7", "u7"),
            ("CN=cy,OU=Apps,O=other", "CN=cy,OU=Apps,O=other"),
        ] {
            assert_eq!(rules.apply(subject).as_deref(), Ok(user));
        }
    }

    #[test]
    fn a_subject_that_no_rule_matches_is_nobody() {
        let refusal = Rules::parse("RULE:CN=(a+)/$1/").unwrap().apply("CN=ab").unwrap_err();

        assert!(refusal.contains("matches its certificate \"CN=ab\""), "{refusal}");
    }

    #[test]
    fn a_rule_that_cannot_be_followed_is_refused() {
        for text in ["default", "RULE:CN=(.*)/$1", "RULE:a/b/X", "RULE:(?!admin).*/x/", "DEFAULT DEFAULT"] {
            assert!(Rules::parse(text).is_err(), "{text}");
        }
    }
}
