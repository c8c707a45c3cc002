//! Translates ECMAScript's regular expressions, which JSON Schema uses, for a linear-time engine.
//!
//! Look-aheads right after a leading `^` become expressions of their own, since generators write
//! e-mail addresses and decimals that way. Other look-arounds and back-references have no translation.

use std::fmt::Write;
use std::str::Chars;

const SPACE: &str = r"\t\n\x0B\x0C\r\x{FEFF}\x{2028}\x{2029}\p{Zs}";

/// Expressions, each with whether it must match or must not.
pub(super) fn translate(pattern: &str) -> Option<Vec<(String, bool)>> {
    let (mut parts, mut rest) = (Vec::new(), pattern.strip_prefix('^').unwrap_or_default());
    while let Some(inner) = rest.strip_prefix("(?=").or_else(|| rest.strip_prefix("(?!")) {
        let mut translator = Translator::new(inner);
        translator.sequence()?;
        parts.push((format!("^(?:{})", translator.out), rest.starts_with("(?=")));
        rest = translator.input.as_str().strip_prefix(')')?;
    }
    let (anchor, main) = if parts.is_empty() { ("", pattern) } else { ("^", rest) };
    let mut translator = Translator::new(main);
    translator.sequence()?;
    let binds_whole = parts.is_empty() || !translator.has_alternatives && !main.starts_with(['?', '*', '{']);
    parts.push((format!("{anchor}{}{}", translator.out, translator.input.as_str()), true));
    binds_whole.then_some(parts)
}

struct Translator<'a> {
    input: Chars<'a>,
    out: String,
    /// Whether there is a `|` outside all groups.
    has_alternatives: bool,
}

impl<'a> Translator<'a> {
    fn new(pattern: &'a str) -> Self {
        Self { input: pattern.chars(), out: String::new(), has_alternatives: false }
    }

    /// Up to the end, or to a `)` that closes no group of its own.
    fn sequence(&mut self) -> Option<()> {
        let mut depth = 0_usize;
        while depth > 0 || !self.input.as_str().starts_with(')') {
            let Some(next) = self.input.next() else { break };
            depth = depth + usize::from(next == '(') - usize::from(next == ')');
            self.has_alternatives |= next == '|' && depth == 0;
            match next {
                '\\' if self.skip("b") => self.out.push_str(r"(?-u:\b)"),
                '\\' if self.skip("B") => self.out.push_str(r"(?-u:\B)"),
                '\\' => self.escape()?,
                '[' => self.class()?,
                '(' => self.group()?,
                '.' => self.out.push_str(r"[^\n\r\x{2028}\x{2029}]"),
                '{' if !self.is_at_count() => self.literal('{'.into()),
                _ => self.out.push(next),
            }
        }
        Some(())
    }

    fn group(&mut self) -> Option<()> {
        if self.skip("?<") || self.skip("?P<") {
            self.until('>').filter(|name| !name.starts_with(['=', '!']))?;
        } else if !self.skip("?:") && self.skip("?") {
            return None;
        }
        self.out.push_str("(?:");
        Some(())
    }

    fn class(&mut self) -> Option<()> {
        let is_negated = self.skip("^");
        if self.skip("]") {
            self.out.push_str(if is_negated { r"[\x00-\x{10FFFF}]" } else { r"[^\x00-\x{10FFFF}]" });
            return Some(());
        }
        self.out.push_str(if is_negated { "[^" } else { "[" });
        while !self.input.as_str().is_empty() {
            if self.skip("]") {
                self.out.push(']');
                break;
            }
            // A dash makes a range only between two single characters.
            let is_single = !is_set(self.input.as_str());
            self.class_member()?;
            let end = self.input.as_str().strip_prefix('-');
            if is_single && end.is_some_and(|end| !end.starts_with(']') && !is_set(end)) {
                self.out.extend(self.input.next());
                self.class_member()?;
            }
        }
        Some(())
    }

    fn class_member(&mut self) -> Option<()> {
        match self.input.next()? {
            '\\' if self.skip("b") => self.literal(8),
            '\\' => self.escape()?,
            member => self.literal(member.into()),
        }
        Some(())
    }

    fn escape(&mut self) -> Option<()> {
        let letter = self.input.next()?;
        let text = match letter {
            'd' | 'D' | 'w' | 'W' | 's' | 'S' => {
                let members = [('d', "0-9"), ('w', "0-9A-Za-z_"), ('s', SPACE)];
                let (_, members) = members.into_iter().find(|(set, _)| set.eq_ignore_ascii_case(&letter))?;
                format!("[{}{members}]", if letter.is_uppercase() { "^" } else { "" })
            }
            'p' | 'P' => format!(r"\{letter}{}}}", self.until('}').filter(|name| name.starts_with('{'))?),
            // `\A` and `\z` are Java's, which Confluent's registry also takes.
            't' | 'n' | 'v' | 'f' | 'r' | 'A' | 'z' => format!(r"\{letter}"),
            _ => return self.code_point(letter).map(|code| self.literal(code)),
        };
        self.out.push_str(&text);
        Some(())
    }

    fn code_point(&mut self, letter: char) -> Option<u32> {
        match letter {
            '0' => Some(0),
            'c' => Some(u32::from(self.input.next()?) % 32),
            'x' => self.hex(2),
            'u' if self.skip("{") => u32::from_str_radix(self.until('}')?, 16).ok(),
            'u' => match self.hex(4)? {
                high @ 0xD800..0xDC00 if self.skip(r"\u") => {
                    Some(0x10000 + ((high - 0xD800) << 10) + self.hex(4)?.checked_sub(0xDC00)?)
                }
                code => char::from_u32(code).map(u32::from),
            },
            _ => (!letter.is_ascii_alphanumeric()).then_some(letter.into()),
        }
    }

    fn literal(&mut self, code: u32) {
        let _ = write!(self.out, r"\x{{{code:X}}}");
    }

    fn is_at_count(&self) -> bool {
        let rest = self.input.as_str();
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        rest.starts_with(|c: char| c.is_ascii_digit()) && after.starts_with('}')
    }

    fn hex(&mut self, digits: usize) -> Option<u32> {
        (0..digits).try_fold(0, |code, _| Some(code * 16 + self.input.next()?.to_digit(16)?))
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.input.as_str().strip_prefix(prefix).map(|rest| self.input = rest.chars()).is_some()
    }

    fn until(&mut self, end: char) -> Option<&'a str> {
        let (before, rest) = self.input.as_str().split_once(end)?;
        self.input = rest.chars();
        Some(before)
    }
}

fn is_set(text: &str) -> bool {
    text.strip_prefix('\\').is_some_and(|rest| rest.starts_with(['d', 'D', 'w', 'W', 's', 'S', 'p', 'P']))
}
