//! The grammar of JAAS. An error gives a line and never quotes the text, any word of which may be a password.

use std::collections::BTreeMap;

const FLAGS: [&str; 4] = ["required", "requisite", "sufficient", "optional"];
const MARKS: [char; 4] = ['{', '}', '=', ';'];
const QUOTES: [char; 2] = ['"', '\''];

pub(super) struct Module {
    pub class: String,
    pub options: BTreeMap<String, String>,
}

/// Reads `class flag key="value" ...;`, once or more.
pub(super) fn modules(text: &str) -> Result<Vec<Module>, String> {
    let mut parser = Parser { text, rest: text };
    let mut modules = vec![parser.module()?];
    while !parser.is_at_end() {
        modules.push(parser.module()?);
    }
    Ok(modules)
}

/// Reads `name { modules };`, any number of times.
pub(super) fn sections(text: &str) -> Result<BTreeMap<String, Vec<Module>>, String> {
    let mut parser = Parser { text, rest: text.trim_start_matches('\u{feff}') };
    let mut sections = BTreeMap::new();
    while !parser.is_at_end() {
        let (name, mut modules) = (parser.word("a section's name")?, Vec::new());
        parser.expect('{')?;
        while !parser.take('}') {
            modules.push(parser.module()?);
        }
        parser.expect(';')?;
        if sections.insert(name, modules).is_some() {
            return Err(parser.lacks("a name of its own for the section that ends"));
        }
    }
    Ok(sections)
}

struct Parser<'a> {
    text: &'a str,
    rest: &'a str,
}

impl Parser<'_> {
    fn module(&mut self) -> Result<Module, String> {
        let class = self.word("a login module's class")?;
        if !FLAGS.contains(&self.word("the word required")?.to_ascii_lowercase().as_str()) {
            return Err(self.lacks("the word required"));
        }
        let mut options = BTreeMap::new();
        while !self.take(';') {
            let key = self.word("an option, or the ; that ends a login module")?;
            self.expect('=')?;
            options.insert(key, self.word("a value in double quotes")?);
        }
        Ok(Module { class, options })
    }

    fn word(&mut self, wanted: &str) -> Result<String, String> {
        self.skip_blanks();
        if let Some(quote) = self.rest.chars().next().filter(|first| QUOTES.contains(first)) {
            return self.quoted(quote);
        }
        let ends = |c: char| c.is_whitespace() || MARKS.contains(&c) || QUOTES.contains(&c);
        let (word, rest) = self.rest.split_at(self.rest.find(ends).unwrap_or(self.rest.len()));
        self.rest = rest;
        if word.is_empty() { Err(self.lacks(wanted)) } else { Ok(word.to_owned()) }
    }

    fn quoted(&mut self, quote: char) -> Result<String, String> {
        let (mut chars, mut word) = (self.rest[1..].chars(), String::new());
        loop {
            match chars.next().filter(|&c| c != '\n').ok_or_else(|| self.lacks("a closing quote"))? {
                '\\' => word.extend(chars.next().map(unescaped)),
                c if c == quote => break,
                c => word.push(c),
            }
        }
        self.rest = chars.as_str();
        Ok(word)
    }

    fn take(&mut self, mark: char) -> bool {
        self.skip_blanks();
        self.rest.strip_prefix(mark).map(|rest| self.rest = rest).is_some()
    }

    fn expect(&mut self, mark: char) -> Result<(), String> {
        if self.take(mark) { Ok(()) } else { Err(self.lacks(&format!("the sign {mark}"))) }
    }

    fn is_at_end(&mut self) -> bool {
        self.skip_blanks();
        self.rest.is_empty()
    }

    fn skip_blanks(&mut self) {
        loop {
            self.rest = self.rest.trim_start();
            let (comment, end) = match (self.rest.strip_prefix("//"), self.rest.strip_prefix("/*")) {
                (Some(comment), _) => (comment, "\n"),
                (_, Some(comment)) => (comment, "*/"),
                _ => return,
            };
            self.rest = comment.split_once(end).map_or("", |(_, rest)| rest);
        }
    }

    fn lacks(&self, wanted: &str) -> String {
        let read = &self.text[..self.text.len() - self.rest.len()];
        let (line, column) =
            read.split('\n').fold((0, 0), |(line, _), it| (line + 1, it.chars().count() + 1));
        format!("the JAAS text needs {wanted} at its line {line}, column {column}")
    }
}

fn unescaped(c: char) -> char {
    match c {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        'a' => '\x07',
        'b' => '\x08',
        'f' => '\x0c',
        'v' => '\x0b',
        other => other,
    }
}
