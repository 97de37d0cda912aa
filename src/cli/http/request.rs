//! Flags for where the request goes, and its method.

use anyhow::{Result, anyhow, bail};
use http::Method;
use http::header::CONTENT_TYPE;
use url::Url;

use super::{body, headers, repeats, text};
use crate::cli::flag::{Flag, Group};
use crate::cli::settings::Settings;
use crate::target::http::address;
use crate::target::http::request::{Redirects, Request};

/// The positional argument.
pub const URL_WORD: &str = "URL";

const URL: Flag<String> = text("url", "URL", "The URL, as a flag").repeatable().secret().typed_only();
const METHOD: Flag<Method> = Flag::new(
    "request",
    "METHOD",
    |text| text.parse().map_err(|_| "write one word, such as PUT".into()),
    "The method [default: GET, or what the body implies]",
)
.choices(&["GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"])
.short('X')
.curl_style();
pub const HEAD: Flag<bool> = Flag::switch("head", "Send HEAD, and show the reply's headers").short('I');
const GLOBOFF: Flag<bool> = Flag::switch("globoff", "Take [] and {} in the URL as they are").short('g');
const LOCATION: Flag<bool> = Flag::switch("location", "Follow redirects").short('L');
const LOCATION_TRUSTED: Flag<bool> =
    Flag::switch("location-trusted", "Follow redirects, and send credentials wherever they lead");
const MAX_REDIRS: Flag<u64> = Flag::new(
    "max-redirs",
    "N",
    |text| if text == "-1" { Ok(u64::MAX) } else { crate::cli::values::whole_number(text) },
    "Follow at most N redirects, or any number for -1 [default: 50]",
)
.curl_style();

pub const GROUP: Group =
    Group { heading: "Request", flags: &[&URL, &METHOD, &HEAD, &GLOBOFF, &LOCATION, &LOCATION_TRUSTED, &MAX_REDIRS] };

pub fn resolve(settings: &Settings) -> Result<Request> {
    let mut urls = urls(settings)?;
    let is_head = settings.is_on(&HEAD)?;
    let typed = headers::typed_lines(settings)?;
    let typed_type = typed.iter().find(|(name, _)| name == CONTENT_TYPE).and_then(|(_, value)| value.as_ref());
    let upload = body::resolve(settings, &mut urls, typed_type)?;
    if is_head && upload.is_some() {
        bail!("--head sends no body; leave the body out, or add -G to put the data in the URL");
    }
    let implied =
        if is_head { Method::HEAD } else { upload.as_ref().map_or(Method::GET, |(method, _)| method.clone()) };
    let mut request = Request {
        method: settings.get(&METHOD)?.unwrap_or(implied),
        upload: upload.map(|(_, upload)| upload),
        redirects: redirects(settings)?,
        retry_unsafe: settings.is_on(&repeats::RETRY_UNSAFE)?,
        ..Request::get(urls.remove(0))
    };
    request.mirrors = urls;
    headers::resolve(settings, typed, &mut request)?;
    Ok(request)
}

/// The URL, then its mirrors.
fn urls(settings: &Settings) -> Result<Vec<Url>> {
    let mut texts = settings.all(&URL)?;
    for word in settings.words(URL_WORD) {
        texts.push(word.into_string().map_err(|_| anyhow!("invalid URL: it is not valid UTF-8"))?);
    }
    match texts.len() {
        0 => bail!("no URL; try 'dobara http URL', or see 'dobara http --help'"),
        1 => {}
        count => {
            bail!("dobara http takes one URL, not {count}; is a value missing its quotes? For copies, use --mirror")
        }
    }
    let globoff = settings.is_on(&GLOBOFF)?;
    let parse = |text: &String, what: &str| {
        let url = if globoff { address::parse(text) } else { unescaped(text).and_then(|text| address::parse(&text)) };
        url.map_err(|why| anyhow!("invalid {what}: {why}"))
    };
    let mirrors = settings.all(&repeats::MIRROR)?;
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

fn redirects(settings: &Settings) -> Result<Option<Redirects>> {
    let trusted = settings.is_on(&LOCATION_TRUSTED)?;
    if !trusted && !settings.is_on(&LOCATION)? {
        return settings.forbid(&MAX_REDIRS, "needs -L, without which no redirect is followed").map(|()| None);
    }
    Ok(Some(Redirects { most: settings.get(&MAX_REDIRS)?.unwrap_or(50), trusted, sets_referer: false }))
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
