//! Reads a program's arguments against lists of its options.
//!
//! A list is words with spaces between them. `-q` is a switch, `-o=` takes a value, and `-X=GET|HEAD` takes one of
//! these values, in which a last `*` stands for any text. A value that names a stream must be listed in full.

/// Options that are known to make a line unsafe, and the end of a sentence that says why.
pub type Harmful = &'static [(&'static str, &'static str)];

pub struct Options<'a> {
    pub harmless: Vec<&'a str>,
    pub harmful: Harmful,
}

/// The arguments up to the first option that is not harmless.
#[derive(Default)]
pub struct Scan<'a> {
    pub operands: Vec<&'a str>,
    /// Each option's name and value. A switch has an empty value.
    pub options: Vec<(String, &'a str)>,
    pub objection: Option<String>,
}

impl<'a> Scan<'a> {
    pub fn values_of(&self, names: &str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(name, _)| names.split(' ').any(|it| it == name)).map(|(_, value)| *value)
    }
}

enum Kind<'a> {
    Switch,
    /// The values that are harmless. An empty list allows all.
    Value(&'a str),
}

impl Options<'_> {
    pub fn scan<'a>(&self, mut arguments: &[&'a str]) -> Scan<'a> {
        let mut scan = Scan::default();
        while let Some(&word) = arguments.split_off_first() {
            if word == "--" {
                scan.operands.extend(arguments);
                break;
            } else if !is_option(word) {
                scan.operands.push(word);
            } else if let Err(why) = self.read(word, &mut arguments, &mut scan) {
                scan.objection = Some(why);
                break;
            }
        }
        scan
    }

    /// Reads one word of options, and takes from `rest` the value that may follow it.
    pub fn read<'a>(&self, word: &'a str, rest: &mut &[&'a str], scan: &mut Scan<'a>) -> Result<(), String> {
        let (name, attached) = word.split_once('=').map_or((word, None), |(name, value)| (name, Some(value)));
        // Terraform, Go and wget have long names after one dash.
        if word.starts_with("--") || self.kind(name).is_some() || self.harm(name).is_some() {
            return self.take(name, attached, rest, scan);
        }
        for (at, letter) in word.char_indices().skip(1) {
            let name = format!("-{letter}");
            let after = &word[at + letter.len_utf8()..];
            if let Some(Kind::Value(_)) = self.kind(&name) {
                return self.take(&name, Some(after).filter(|after| !after.is_empty()), rest, scan);
            }
            self.take(&name, None, rest, scan)?;
        }
        Ok(())
    }

    fn take<'a>(
        &self,
        name: &str,
        attached: Option<&'a str>,
        rest: &mut &[&'a str],
        scan: &mut Scan<'a>,
    ) -> Result<(), String> {
        let object = |otherwise| format!("The option {} {}.", quotable(name), self.harm(name).unwrap_or(otherwise));
        let value = match self.kind(name).ok_or_else(|| object("is not known to be harmless"))? {
            Kind::Switch => "",
            Kind::Value(allowed) => {
                let value = attached.or_else(|| rest.split_off_first().copied());
                let value = value.ok_or_else(|| format!("The option {name} has no value."))?;
                if is_stream(value) && !allowed.split('|').any(|it| it == value) {
                    return Err(format!("The option {name} names a stream, which cannot be used twice."));
                }
                if !allowed.is_empty() && !allowed.split('|').any(|pattern| matches(pattern, value)) {
                    return Err(object("has a value that is not known to be harmless"));
                }
                value
            }
        };
        scan.options.push((name.into(), value));
        Ok(())
    }

    fn kind(&self, name: &str) -> Option<Kind<'_>> {
        let mut listed = self.harmless.iter().flat_map(|list| list.split_ascii_whitespace());
        listed.find_map(|option| match option.strip_prefix(name)? {
            "" => Some(Kind::Switch),
            rest => rest.strip_prefix('=').map(Kind::Value),
        })
    }

    fn harm(&self, name: &str) -> Option<&'static str> {
        self.harmful.iter().find(|(names, _)| names.split_ascii_whitespace().any(|it| it == name)).map(|(_, why)| *why)
    }
}

pub fn is_option(word: &str) -> bool {
    word.len() > 1 && word.starts_with('-')
}

/// Whether a word names stdin, a device or an open descriptor, as `<(...)` does. curl puts `@` before a file's name.
pub fn is_stream(word: &str) -> bool {
    let path = word.strip_prefix('@').unwrap_or(word);
    let is_device = path.starts_with("/dev/") && path != "/dev/null" && !path.starts_with("/dev/shm/");
    path == "-" || is_device || path.starts_with("/proc/")
}

/// Case is ignored, as git and apt ignore it in the names of settings.
pub fn matches(pattern: &str, text: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(start) => text.get(..start.len()).is_some_and(|text| text.eq_ignore_ascii_case(start)),
        None => text.eq_ignore_ascii_case(pattern),
    }
}

/// The start of an unknown option's name, without any value that is stuck to it.
fn quotable(name: &str) -> String {
    name.chars().take_while(|it| it.is_ascii_alphanumeric() || "-_.#".contains(*it)).take(40).collect()
}
