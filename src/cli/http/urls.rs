//! Flags for where the request goes.

use anyhow::{Result, anyhow, bail};
use url::Url;

use super::attempts::may_retry;
use super::text;
use crate::cli::flag::{Flag, Rule};
use crate::cli::item::Item;
use crate::cli::settings::Settings;
use crate::http::address;
use crate::policy::template;

/// The positional argument.
pub const URL_WORD: &str = "URL";

pub const URL: Flag<String> =
    text("url", "URL", "Another way to give the URL").repeatable().secret().typed_only().per_item(Item::later);
pub const GLOBOFF: Flag<bool> = Flag::switch("globoff", "Take [] and {} in the URL as they are").short('g');
pub const MIRROR: Flag<String> =
    text("mirror", "URL", "Another URL for the same thing, tried in turn on later attempts")
        .repeatable()
        .secret()
        .per_item(Item::later)
        .rules(&[Rule::OnlyIf(may_retry, "needs at least 2 attempts, since a mirror serves a later one")]);
pub const MIRROR_TRUSTED: Flag<bool> =
    Flag::switch("mirror-trusted", "Also send credentials to mirrors on other hosts or ports")
        .rules(&[Rule::Needs(&[&MIRROR], "needs --mirror")]);

/// The URL, then its mirrors.
pub fn resolve(settings: &Settings) -> Result<Vec<Url>> {
    resolve_for(settings, None)
}

pub fn has_placeholder(settings: &Settings) -> bool {
    settings.words(URL_WORD).iter().any(|word| template::is_template(word.as_encoded_bytes()))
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
    let globoff = settings.is_on(&GLOBOFF);
    let parse = |text: &String, what: &str| {
        let typed = |text: &str| if globoff { address::parse(text) } else { address::parse(&unescaped(text)?) };
        let url = match item {
            Some(item) if text == template::PLACEHOLDER => {
                address::parse(if item.is_sample { "http://item/item" } else { item.text })
            }
            Some(item) => template::in_url(text, item.text).and_then(|text| typed(&text)),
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
