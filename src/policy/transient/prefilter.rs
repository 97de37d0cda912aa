//! Rules out most patterns for a line without compiling them. Compiling all would take far longer than a short run.
//!
//! A pattern can match only a line that has the literal text that it requires. Texts are compared by hashes of their
//! trigrams, ignoring case, so a check may pass in error but never fails in error.

use std::str::Chars;

/// The trigrams of one line, as a bit for each hash.
pub struct Trigrams([u64; 1024]);

/// The literal text without which a regex cannot match.
#[derive(Default)]
pub struct RequiredLiterals {
    trigrams: Vec<u16>,
    /// One alternative of each group must be met.
    groups: Vec<Vec<RequiredLiterals>>,
}

impl Trigrams {
    pub fn of(line: &[u8]) -> Self {
        let mut bits = [0; 1024];
        for hash in hashes(line) {
            bits[usize::from(hash / 64)] |= 1 << (hash % 64);
        }
        Self(bits)
    }

    pub fn meet(&self, requirement: &RequiredLiterals) -> bool {
        requirement.trigrams.iter().all(|hash| self.0[usize::from(hash / 64)] & (1 << (hash % 64)) != 0)
            && requirement.groups.iter().all(|group| group.iter().any(|alternative| self.meet(alternative)))
    }
}

fn hashes(text: &[u8]) -> impl Iterator<Item = u16> {
    text.windows(3).map(|bytes| {
        let packed = bytes.iter().fold(0, |packed: u32, byte| packed << 8 | u32::from(byte.to_ascii_lowercase()));
        (packed.wrapping_mul(0x9E37_79B1) >> 16) as u16
    })
}

/// Splits a regex at each `|` outside a group, and gives each part with what it requires.
pub fn alternatives(regex: &str) -> Vec<(&str, RequiredLiterals)> {
    read_group(&mut regex.chars())
}

/// Reads up to the `)` that closes the current group, or to the end.
fn read_group<'a>(rest: &mut Chars<'a>) -> Vec<(&'a str, RequiredLiterals)> {
    let mut alternatives = Vec::new();
    let (mut start, mut requirement, mut literal) = (rest.as_str(), RequiredLiterals::default(), String::new());
    let is_optional = |rest: &Chars| rest.as_str().starts_with(['?', '*', '{']);
    loop {
        let unread = rest.as_str().len();
        let next = rest.next();
        let plain = match next {
            Some('\\') => rest.next().filter(|escaped| !escaped.is_ascii_alphanumeric()),
            other => other.filter(|symbol| !"()[{|.^$?*+".contains(*symbol)),
        };
        if let Some(plain) = plain.filter(|_| !is_optional(rest)) {
            literal.push(plain);
            continue;
        }
        requirement.trigrams.extend(hashes(literal.as_bytes()));
        literal.clear();
        match next {
            Some('[') => skip_past(rest, ']'),
            Some('{') => skip_past(rest, '}'),
            Some('(') => {
                if rest.as_str().starts_with('?') {
                    skip_past(rest, ':');
                }
                let group = read_group(rest);
                if !is_optional(rest) {
                    requirement.groups.push(group.into_iter().map(|(_, requirement)| requirement).collect());
                }
            }
            Some('|' | ')') | None => {
                alternatives.push((&start[..start.len() - unread], std::mem::take(&mut requirement)));
                if next != Some('|') {
                    return alternatives;
                }
                start = rest.as_str();
            }
            Some(_) => {}
        }
    }
}

fn skip_past(rest: &mut Chars, end: char) {
    while let Some(next) = rest.next().filter(|next| *next != end) {
        if next == '\\' {
            rest.next();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_that_every_match_has_is_required() {
        let parts = alternatives(r"(?:very )?times? [|\])]out\b|(?-i:red|blue)\.pill");
        let met = |line: &str| -> Vec<&str> {
            let trigrams = Trigrams::of(line.as_bytes());
            parts.iter().filter(|(_, required)| trigrams.meet(required)).map(|(source, _)| *source).collect()
        };
        assert_eq!(met("TIME |out"), [r"(?:very )?times? [|\])]out\b"]);
        assert_eq!(met("blue.pill"), [r"(?-i:red|blue)\.pill"]);
        assert!(met("very green.pill in time").is_empty());
    }
}
