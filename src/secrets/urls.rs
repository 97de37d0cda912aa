//! Hides the secrets that a URL can hold, in text that may not even parse as one.

use url::{Position, Url};

use super::MASK;
use super::tokens::could_be_token;

const STARTS_TAIL: [char; 3] = ['?', '#', ';'];
/// dobara's own messages use these to show how a login is written.
const SAMPLE_LOGINS: [&str; 2] = [":PASSWORD", "USER:PASSWORD"];

/// A request's URL as the log and messages show it. Of its query, only plain names are left.
pub fn shown(url: &Url) -> String {
    let segments = url.path().split('/').map(|segment| segment.split_inclusive(';').next().unwrap_or_default());
    let path = segments.map(without_token).collect::<Vec<_>>().join("/");
    // In `c2VjcmV0==`, what looks like a name is a token with its padding.
    let name = |field: &str| match field.split_once('=') {
        Some((name, value)) if is_plain_name(name) && !value.starts_with('=') => format!("{name}="),
        _ => String::new(),
    };
    let query = url.query().map(|query| format!("?{}", query.split('&').map(name).collect::<Vec<_>>().join("&")));
    [url.scheme(), "://", &url[Position::BeforeHost..Position::AfterPort], &path, &query.unwrap_or_default()].concat()
}

/// The word without its login, the tokens in a web URL's path, and the values after its path. A word that is not like
/// a URL is unchanged, and so is a URL that `shown` has made.
pub fn masked(word: &str) -> String {
    let word = masked_around_path(word);
    let Some((scheme, rest)) = word.split_once("://") else { return word };
    if !["http", "https", "ws", "wss"].iter().any(|web| scheme.to_ascii_lowercase().ends_with(web)) {
        return word;
    }
    let (located, tail) = rest.split_at(rest.find(['?', '#']).unwrap_or(rest.len()));
    let (host, path) = located.split_at(located.find('/').unwrap_or(located.len()));
    format!("{scheme}://{host}{}{tail}", without_tokens(path))
}

/// For a name or a setting, where a word with no scheme, such as `deploy@prod/db`, is meant as it is.
pub fn masked_if_url(word: &str) -> String {
    if word.contains("://") { masked(word) } else { word.to_owned() }
}

/// Masks each word that has a scheme or a query. Quotes and the punctuation of the sentence stay.
pub(super) fn masked_words(text: &str, mask: fn(&str) -> String) -> String {
    let mask_piece = |piece: &str| {
        let word = piece.trim_end_matches(|last: char| last.is_whitespace() || "\"'<>.,:;)]".contains(last));
        let has_query = word.split_once('?').is_some_and(|(_, query)| query.contains('='));
        if word.contains("://") || has_query { mask(word) + &piece[word.len()..] } else { piece.to_owned() }
    };
    text.split_inclusive(|character: char| character.is_whitespace() || "\"<>".contains(character))
        .map(mask_piece)
        .collect()
}

/// As `masked`, but the path stays.
pub(super) fn masked_around_path(word: &str) -> String {
    let scheme_end = word.find(":/").filter(|at| !word[..*at].contains(['@', '?', '#', ';', ':']));
    let has_scheme = scheme_end.is_some_and(|at| word[at..].starts_with("://") || word[..at].starts_with("http"));
    let rest = scheme_end.filter(|_| has_scheme).map_or(word, |at| word[at + 1..].trim_start_matches('/'));
    let scheme = &word[..word.len() - rest.len()];
    // A password may hold any character, so the login runs to the last `@`.
    let login = rest.rsplit_once('@').filter(|(login, after)| match has_scheme {
        true => !starts_with_host(login) && !SAMPLE_LOGINS.contains(login),
        false => login.contains(':') || (!login.contains('/') && after.contains('/')),
    });
    let (prefix, rest) = match login {
        // That `@` may as well be in the query, and then what follows it is secret too.
        Some((login, _)) if login.contains(STARTS_TAIL) => return format!("{scheme}{MASK}"),
        Some((_, after)) => (format!("{scheme}{MASK}@"), after),
        None => (scheme.to_owned(), rest),
    };
    // With no scheme and no login, only `name=value` tells a query from other text.
    let is_url = |at: &usize| !prefix.is_empty() || (!rest.contains(' ') && rest[*at..].contains('='));
    match rest.find(STARTS_TAIL).filter(|at| is_url(at) && !has_only_names(&rest[at + 1..])) {
        Some(at) => format!("{prefix}{}{MASK}", &rest[..=at]),
        None => prefix + rest,
    }
}

/// Whether the text is a host and a path, so that an `@` after it is part of the path, as in `/react@18`.
fn starts_with_host(text: &str) -> bool {
    let Some((authority, _)) = text.split_once('/') else { return false };
    let (host, port) = authority.rsplit_once(':').unwrap_or((authority, ""));
    let is_name = !host.contains(':') && (host.contains('.') || host == "localhost" || text.ends_with('/'));
    let is_host = is_name || host.starts_with('[');
    is_host && !authority.contains('@') && port.bytes().all(|byte| byte.is_ascii_digit())
}

fn has_only_names(query: &str) -> bool {
    query.split('&').all(|field| field.is_empty() || field.strip_suffix('=').is_some_and(is_plain_name))
}

fn is_plain_name(name: &str) -> bool {
    let is_usual = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-[]$%".contains(&byte);
    name.bytes().all(is_usual) && name.bytes().any(|byte| byte.is_ascii_lowercase()) && !could_be_token(name)
}

fn without_tokens(path: &str) -> String {
    path.split('/').map(without_token).collect::<Vec<_>>().join("/")
}

fn without_token(segment: &str) -> &str {
    if could_be_token(segment) { MASK } else { segment }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_harmless_parts_of_a_url_stay() {
        for text in [
            "get https://unpkg.com/react@18/index.js?v=&: status 404",
            "http://127.0.0.1:80/@types/node, then s3://bucket/9a87eab9c1d2.",
            "write redis://:PASSWORD@HOST or http://HOST:PORT; is it up?",
        ] {
            assert_eq!(masked_words(text, masked), text);
        }
        assert_eq!(masked_words("at 'https://u:p@a.test/?k=v': x", masked), "at 'https://***@a.test/?***': x");
    }

    #[test]
    fn a_password_that_ends_like_a_host_and_a_path_is_masked() {
        for password in ["a.b:1/c", "a[:/c", "a:/"] {
            assert_eq!(masked(&format!("https://user:{password}@a.test/")), "https://***@a.test/");
        }
        assert_eq!(masked("http://[::1]:80/react@18"), "http://[::1]:80/react@18");
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn no_secret_survives_in_a_url(query in "((a=SECRET[=/?@]?)?SECRET={0,2}&){1,3}", token in "[a-zA-Z0-9]{20,30}") {
            let text = format!("https://SECRET:SECRET@a.test/p/{token}/q?{query}#SECRET");
            let shown = shown(&Url::parse(&text).unwrap());
            prop_assert!(shown.starts_with("https://a.test/p/***/q?"));
            for safe in [masked(&text), shown] {
                prop_assert!(!safe.contains("SECRET") && !safe.contains(&token));
                prop_assert_eq!(&masked(&safe), &safe);
            }
        }

        #[test]
        fn any_text_can_be_masked(text in "(https?|[a-cé:/@?#;=&. '])*") {
            masked_words(&text, masked);
        }
    }
}
