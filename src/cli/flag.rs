//! A flag, declared once: its name, help, syntax and default. `rules.rs` says how flags bear on one another.

use std::any::Any;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::item::Item;
use super::spec::{AllowedSources, FlagSpec};
use super::values;

/// The memory that the values of one flag may take together.
const MAX_MEMORY: usize = 32 << 20;

type StaticStr = &'static str;
pub type Flags = &'static [&'static dyn AnyFlag];

enum Syntax<T: 'static> {
    Text(fn(&str) -> Result<T, String>),
    OsText(fn(&OsStr) -> Result<T, String>),
    Bytes(fn(&[u8]) -> Result<T, String>),
    OneOf(&'static [(&'static str, T)]),
}

/// Puts the item of a batch in place of each `{}` of a value.
type WithItem<T> = fn(&T, Item) -> Result<T, String>;

/// The declaration of one flag, whose values have type `T`.
pub struct Flag<T: 'static> {
    spec: FlagSpec,
    syntax: Syntax<T>,
    is_off: fn(&T) -> bool,
    memory: fn(&T) -> usize,
    with_item: Option<WithItem<T>>,
    file: fn(&T) -> Option<&Path>,
}

/// A flag of any value type.
pub trait AnyFlag {
    fn spec(&self) -> &FlagSpec;
    /// The words that the shell completes.
    fn completions(&self) -> Vec<StaticStr>;
    /// The error holds the first invalid word, and the reason.
    fn parse_all<'a>(&self, words: &'a [OsString]) -> Result<FlagValues, (&'a OsStr, String)>;
    /// Whether a value may have a `{}` under `--each`.
    fn takes_item(&self) -> bool;
    fn with_item(&self, values: &FlagValues, item: Item) -> Result<FlagValues, String>;
    /// The files that these values name.
    fn files(&self, values: &FlagValues) -> Vec<PathBuf>;
}

/// The parsed values of one flag.
#[derive(Default)]
pub struct FlagValues {
    pub(super) parsed: Vec<Box<dyn Any>>,
    pub(super) is_off: bool,
}

/// Flags that share a heading in the help.
pub struct Group {
    pub heading: &'static str,
    pub flags: Flags,
}

/// Joins lists of flags into one, at compile time.
macro_rules! concat_flags {
    ($($list:expr),+ $(,)?) => {
        &$crate::cli::flag::concat::<{ 0 $(+ <[&dyn $crate::cli::flag::AnyFlag]>::len($list))+ }>(&[$($list),+])
    };
}
pub(super) use concat_flags;

pub const fn concat<const N: usize>(mut lists: &[Flags]) -> [&'static dyn AnyFlag; N] {
    let mut all = [lists[0][0]; N];
    let mut unfilled = all.as_mut_slice();
    while let [list, others @ ..] = lists {
        let (part, rest) = unfilled.split_at_mut(list.len());
        part.copy_from_slice(list);
        (unfilled, lists) = (rest, others);
    }
    all
}

pub fn contains(flags: Flags, flag: &dyn AnyFlag) -> bool {
    flags.iter().any(|listed| listed.spec().long == flag.spec().long)
}

impl<T> Flag<T> {
    /// A flag whose value is text. The flag may be typed, put in a profile or set as `DOBARA_<FLAG>`.
    pub const fn new(long: StaticStr, value: StaticStr, parse: fn(&str) -> Result<T, String>, help: StaticStr) -> Self {
        Self::with(long, Some(value), Syntax::Text(parse), help).private_env()
    }

    /// A flag whose value need not be UTF-8, such as a file or a script. `DOBARA_<FLAG>` is refused without `env`.
    pub const fn bytes(
        long: StaticStr,
        value: StaticStr,
        parse: fn(&OsStr) -> Result<T, String>,
        help: StaticStr,
    ) -> Self {
        Self::with(long, Some(value), Syntax::OsText(parse), help)
    }

    /// A flag whose value is sent in a request as bytes, and may hold a secret.
    pub const fn secret_bytes(
        long: StaticStr,
        value: StaticStr,
        parse: fn(&[u8]) -> Result<T, String>,
        help: StaticStr,
    ) -> Self {
        Self::with(long, Some(value), Syntax::Bytes(parse), help).curl_style().secret()
    }

    /// A flag that takes one of a few words, which the shell also completes.
    pub const fn one_of(long: StaticStr, value: StaticStr, words: &'static [(StaticStr, T)], help: StaticStr) -> Self {
        Self::with(long, Some(value), Syntax::OneOf(words), help).private_env()
    }

    const fn with(long: StaticStr, value: Option<&'static str>, syntax: Syntax<T>, help: StaticStr) -> Self {
        Self {
            spec: FlagSpec::new(long, value, help),
            syntax,
            is_off: |_| false,
            memory: |_| 0,
            with_item: None,
            file: |_| None,
        }
    }

    /// The value when the flag is not set, as a user would type it. The help shows this text.
    pub const fn default(mut self, default: StaticStr) -> Self {
        self.spec.default = Some(default);
        self
    }

    /// What the help adds to the default, when the default depends on other settings.
    pub const fn default_note(mut self, note: StaticStr) -> Self {
        self.spec.default_note = note;
        self
    }

    /// Another text for the help, for a subcommand in which the usual text would mislead.
    pub const fn help(mut self, help: StaticStr) -> Self {
        self.spec.help = help;
        self
    }

    /// The limits and rare cases that only the man page tells.
    pub const fn details(mut self, details: StaticStr) -> Self {
        self.spec.details = details;
        self
    }

    /// Says which values turn the flag off.
    pub const fn off_when(mut self, is_off: fn(&T) -> bool) -> Self {
        self.is_off = is_off;
        self
    }

    /// For a value that can take far more memory than its text, such as a regex.
    pub const fn memory(mut self, estimate: fn(&T) -> usize) -> Self {
        self.memory = estimate;
        self
    }

    /// Lets a value have a `{}` under `--each`. The item goes into the parsed value, and is never read as syntax.
    pub const fn per_item(mut self, with_item: WithItem<T>) -> Self {
        self.with_item = Some(with_item);
        self
    }

    /// Says which file a value names, if any, so that no item of a batch replaces that file.
    pub const fn names_file(mut self, file: fn(&T) -> Option<&Path>) -> Self {
        self.file = file;
        self
    }

    /// The value is a list with commas, which a profile may write as an array.
    pub const fn comma_list(mut self) -> Self {
        self.spec.comma_list = true;
        self
    }

    /// Typed values follow the profile's values, and do not replace them.
    pub const fn adds_to_profile(mut self) -> Self {
        self.spec.adds_to_profile = true;
        self
    }

    /// The shell completes the value as a path.
    pub const fn completes_paths(mut self) -> Self {
        self.spec.completes_paths = true;
        self
    }

    pub const fn short(mut self, short: char) -> Self {
        self.spec.short = Some(short);
        self
    }

    /// Read from `DOBARA_<FLAG>`, which a command inherits.
    pub const fn env(mut self) -> Self {
        self.spec.private = false;
        self.spec.scope = AllowedSources::Environment;
        self
    }

    /// Read from `DOBARA_<FLAG>`, which a command does not inherit, so that a nested dobara does not reject itself.
    const fn private_env(mut self) -> Self {
        self.spec.private = true;
        self.spec.scope = AllowedSources::Environment;
        self
    }

    pub const fn typed_only(mut self) -> Self {
        self.spec.scope = AllowedSources::CommandLine;
        self
    }

    pub const fn repeatable(mut self) -> Self {
        self.spec.repeatable = true;
        self
    }

    pub const fn secret(mut self) -> Self {
        self.spec.secret = true;
        self
    }

    /// As in curl, the value may start with a hyphen, and if the flag is given twice the last one counts.
    pub const fn curl_style(mut self) -> Self {
        self.spec.curl_style = true;
        self
    }

    /// Words for shell completion to offer.
    pub const fn choices(mut self, choices: &'static [&'static str]) -> Self {
        self.spec.choices = choices;
        self
    }
}

impl Flag<bool> {
    pub const fn switch(long: StaticStr, help: StaticStr) -> Self {
        Self::with(long, None, Syntax::Text(values::boolean), help).off_when(|on| !on).private_env()
    }
}

impl Flag<Option<Duration>> {
    /// A duration where 0 turns the flag off.
    pub const fn timeout(long: StaticStr, help: StaticStr) -> Self {
        Self::new(long, "DUR", values::timeout, help).off_when(Option::is_none)
    }
}

impl Flag<PathBuf> {
    pub const fn path(long: StaticStr, value: StaticStr, help: StaticStr) -> Self {
        Self::bytes(long, value, values::local_path, help).completes_paths().names_file(|path| Some(path))
    }
}

impl Flag<OsString> {
    pub const fn script(long: StaticStr, help: StaticStr) -> Self {
        let mut flag = Self::bytes(long, "SCRIPT", values::not_empty, help);
        flag.spec.script = true;
        flag
    }
}

impl<T: Clone> Flag<T> {
    pub(super) fn parse(&self, word: &OsStr) -> Result<T, String> {
        let text = || word.to_str().ok_or("it is not valid UTF-8");
        match self.syntax {
            Syntax::Text(parse) => parse(text()?),
            Syntax::OsText(parse) => parse(word),
            Syntax::Bytes(parse) => parse(word.as_encoded_bytes()),
            Syntax::OneOf(words) => values::one_of(text()?, words),
        }
    }
}

impl<T: Clone> AnyFlag for Flag<T> {
    fn spec(&self) -> &FlagSpec {
        &self.spec
    }

    fn takes_item(&self) -> bool {
        self.with_item.is_some()
    }

    fn with_item(&self, values: &FlagValues, item: Item) -> Result<FlagValues, String> {
        let fill = self.with_item.unwrap_or(|value, _| Ok(value.clone()));
        let typed = values.parsed.iter().filter_map(|value| value.downcast_ref());
        let parsed = typed.map(|value| Ok(Box::new(fill(value, item)?) as _)).collect::<Result<_, String>>()?;
        Ok(FlagValues { parsed, is_off: values.is_off })
    }

    fn files(&self, values: &FlagValues) -> Vec<PathBuf> {
        values.parsed.iter().filter_map(|value| Some((self.file)(value.downcast_ref()?)?.into())).collect()
    }

    fn completions(&self) -> Vec<StaticStr> {
        match self.syntax {
            Syntax::OneOf(words) => words.iter().map(|(word, _)| *word).collect(),
            _ => self.spec.choices.to_vec(),
        }
    }

    fn parse_all<'a>(&self, words: &'a [OsString]) -> Result<FlagValues, (&'a OsStr, String)> {
        // An empty list in a profile turns the flag off.
        let (mut values, mut memory) = (FlagValues { parsed: Vec::new(), is_off: true }, 0);
        for word in words {
            let value = self.parse(word).map_err(|why| (word.as_os_str(), why))?;
            memory += (self.memory)(&value);
            if memory > MAX_MEMORY {
                return Err((word, "its values would take over 32 MiB together; use fewer or simpler ones".into()));
            }
            values.is_off = (self.is_off)(&value);
            values.parsed.push(Box::new(value));
        }
        Ok(values)
    }
}
