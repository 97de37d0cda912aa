//! Flags for where the request goes.

use std::ffi::OsString;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, anyhow, bail, ensure};
use url::Url;

use super::text;
use crate::cli::flag::Flag;
use crate::cli::item::Item;
use crate::cli::settings::Settings;
use crate::http::address;
use crate::platform::small_file;
use crate::policy::template;

/// The positional argument.
pub const URL_WORD: &str = "URL";

pub const URL: Flag<String> =
    text("url", "URL", "Another way to give the URL; @FILE reads a secret one, of which only the host is shown")
        .repeatable()
        .secret()
        .typed_only()
        .per_item(Item::later);
pub const GLOBOFF: Flag<bool> = Flag::switch("globoff", "Take [] and {} in the URL as they are").short('g');
pub const MIRROR: Flag<String> =
    text("mirror", "URL", "Another URL for the same thing, tried in turn on later attempts")
        .repeatable()
        .secret()
        .per_item(Item::later)
        .details(
            "A download is never continued from another server's bytes. A server that sent Retry-After is skipped for \
     that time. The guards apply to the whole run, not to one server.",
        );
pub const MIRROR_TRUSTED: Flag<bool> =
    Flag::switch("mirror-trusted", "Also send credentials to mirrors on other hosts or ports");

/// The URL, followed by the mirrors.
pub fn resolve(settings: &Settings) -> Result<Vec<Url>> {
    resolve_for(settings, None)
}

/// The URL as it was given, in whichever way, before an item is put in.
pub fn templates(settings: &Settings) -> Vec<OsString> {
    let of_flag = from_file(settings).ok().flatten().map(String::from).or_else(|| settings.get(&URL));
    settings.words(URL_WORD).into_iter().chain(of_flag.map(Into::into)).collect()
}

pub fn has_placeholder(settings: &Settings) -> bool {
    templates(settings).iter().any(|word| template::is_template(word.as_encoded_bytes()))
}

/// Whether the URL is kept in a file, and so is a secret.
pub fn is_secret(settings: &Settings) -> bool {
    settings.get(&URL).is_some_and(|text| text.starts_with('@'))
}

/// The URL in the file of `--url @FILE`. The file is read once, because a pipe cannot be read again.
fn from_file(settings: &Settings) -> Result<Option<&'static str>> {
    static READ: OnceLock<Result<String, String>> = OnceLock::new();
    let Some(name) = settings.get(&URL).and_then(|text| text.strip_prefix('@').map(String::from)) else {
        return Ok(None);
    };
    let read = READ.get_or_init(|| read_url(&name).map_err(|error| format!("{error:#}")));
    read.as_deref().map(Some).map_err(|why| anyhow!("--url: {why}"))
}

fn read_url(name: &str) -> Result<String> {
    ensure!(!["", "-", "/dev/stdin"].contains(&name), "@ needs the name of a file; stdin is left for the body");
    let text = small_file::text(Path::new(name))?;
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    match (lines.next(), lines.next()) {
        (Some(url), None) => Ok(url.into()),
        (None, _) => bail!("{name} holds no URL"),
        _ => bail!("{name} holds several lines, and dobara http takes one URL; for a list, use --each {name} {{}}"),
    }
}

/// As `resolve`, with the item of a batch in place of each `{}`.
pub fn resolve_for(settings: &Settings, item: Option<Item>) -> Result<Vec<Url>> {
    let mut texts = settings.all(&URL);
    for word in settings.words(URL_WORD) {
        texts.push(word.into_string().map_err(|_| anyhow!("invalid URL: it is not valid UTF-8"))?);
    }
    match texts.len() {
        // These three arms answer the habits of wget and HTTPie.
        0 if settings.iter().any(|setting| setting.spec.short == Some('c')) => {
            bail!("no URL, because -c takes the name of a cookie file; to resume a download, use -C - -o FILE")
        }
        2.. if texts[0].len() > 2 && texts[0].bytes().all(|byte| byte.is_ascii_uppercase()) => {
            bail!("dobara http takes one URL; the method goes after -X, as in: dobara http -X PUT URL")
        }
        2 if settings.iter().any(|setting| setting.spec.short == Some('O')) && !texts[0].contains("://") => {
            bail!("dobara http takes one URL, and -O takes no value; to name the file, use -o FILE")
        }
        0 => bail!("no URL; try 'dobara http URL', or see 'dobara http -h'"),
        1 => {}
        count => {
            bail!("dobara http takes one URL, not {count}; is a value missing its quotes? For copies, use --mirror")
        }
    }
    if let Some(text) = from_file(settings)? {
        texts[0] = text.into();
    }
    let globoff = settings.is_on(&GLOBOFF);
    let parse = |text: &String, what: &str| {
        let typed = |text: &str| if globoff { address::parse(text) } else { address::parse(&unescaped(text)?) };
        let url = match item {
            _ if text.starts_with('@') => Err("it starts with @; to read the URL from a file, use --url @FILE".into()),
            Some(item) => match template::only_name(text.as_bytes()) {
                Some(_) if item.is_sample => address::parse("http://item/item"),
                Some(name) => item.values.text(name).and_then(|url| address::parse(url.trim())),
                None => template::in_url(text, item.values).and_then(|text| typed(&text)),
            },
            None => typed(text),
        };
        url.map_err(|why| anyhow!("invalid {what}: {why}"))
    };
    let mirrors = settings.all(&MIRROR);
    texts.iter().map(|text| parse(text, "URL")).chain(mirrors.iter().map(|text| parse(text, "--mirror"))).collect()
}

/// Drops the backslash that browsers put before a bracket. What curl would expand to many URLs is refused.
fn unescaped(text: &str) -> Result<String, String> {
    let mut plain = String::with_capacity(text.len());
    let mut open: Option<usize> = None;
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match characters.next_if(|next| character == '\\' && "[]{}".contains(*next)) {
            Some(bracket) => plain.push(bracket),
            None if "]}".contains(character) && open.take().is_some_and(|at| is_glob(&plain[at..])) => {
                return Err("curl would expand its {a,b} or [1-9] to many URLs; add -g to send it as it is".into());
            }
            None => {
                open = if "[{".contains(character) { Some(plain.len()) } else { open };
                plain.push(character);
            }
        }
    }
    Ok(plain)
}

fn is_glob(opened: &str) -> bool {
    let is_bound = |bound: &str| bound.len() == 1 || bound.parse::<u64>().is_ok();
    match opened.strip_prefix('[') {
        Some(range) => range.split_once('-').is_some_and(|(low, high)| is_bound(low) && high.split(':').all(is_bound)),
        None => opened.contains(','),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn escaping_every_bracket_keeps_a_url_as_it_is(text in "[\\[\\]{},1aé-]{0,12}") {
            let _ = unescaped(&text);
            let escaped: String = text.chars().flat_map(|c| "[]{}".contains(c).then_some('\\').into_iter().chain([c])).collect();
            prop_assert_eq!(unescaped(&escaped), Ok(text));
        }
    }
}
