//! Hides the secrets that a URL can hold, in text that may not even parse as one.

use std::ffi::OsString;

pub const MASK: &str = "***";

/// The word without its login, and without anything after its path. A word that is not like a URL is unchanged.
pub fn masked(word: &str) -> String {
    let starts_tail = ['?', '#', ';'];
    let scheme_end = word.find(":/").filter(|at| !word[..*at].contains(['@', '?', '#', ';', ':']));
    let has_scheme = scheme_end.is_some_and(|at| word[at..].starts_with("://") || word[..at].starts_with("http"));
    let rest = scheme_end.filter(|_| has_scheme).map_or(word, |at| word[at + 1..].trim_start_matches('/'));
    let scheme = &word[..word.len() - rest.len()];
    // A password may hold any character, so the login runs to the last `@`.
    let login = rest.rsplit_once('@').filter(|(login, after)| {
        login.contains(':') || (has_scheme && !login.ends_with('/')) || (!login.contains('/') && after.contains('/'))
    });
    let (prefix, rest) = match login {
        // That `@` may as well be in the query, and then what follows it is secret too.
        Some((login, _)) if login.contains(starts_tail) => return format!("{scheme}{MASK}"),
        Some((_, after)) => (format!("{scheme}{MASK}@"), after),
        None => (scheme.to_owned(), rest),
    };
    // With no scheme and no login, only `name=value` tells a query from other text.
    let is_url = !prefix.is_empty() || !rest.contains(' ');
    match rest.find(starts_tail).filter(|at| is_url && (!prefix.is_empty() || rest[*at..].contains('='))) {
        Some(at) => format!("{prefix}{}{MASK}", &rest[..=at]),
        None => prefix + rest,
    }
}

/// For a name or a setting, where a word with no scheme, such as `deploy@prod/db`, is meant as it is.
pub fn masked_if_url(word: &str) -> String {
    if word.contains("://") { masked(word) } else { word.to_owned() }
}

/// Masks each word of a line that has a scheme or a query.
pub fn masked_in_text(line: &str) -> String {
    let mask = |word: &str| if word.contains("://") || word.contains('?') { masked(word) } else { word.to_owned() };
    line.split_whitespace().map(mask).collect::<Vec<_>>().join(" ")
}

/// Masks each argument that a message quotes, whichever part of the program wrote the message.
pub fn mask_arguments(mut message: String, arguments: &[OsString]) -> String {
    for argument in arguments {
        let argument = argument.to_string_lossy();
        let value = match argument.strip_prefix('-') {
            Some(long) if long.starts_with('-') => long.split_once('=').map_or(long, |(_, value)| value),
            Some(short) => short.get(1..).unwrap_or(short),
            None => &argument,
        };
        // The message may quote one item of a list, or take all before an `=` for the name of a flag.
        let flag = argument.strip_prefix("--").and_then(|long| long.split('=').next());
        for part in std::iter::once(value).chain(value.split(',')).chain(flag) {
            let safe = masked(part);
            if safe != part {
                message = message.replace(part, &safe).replace(&crate::text::printable(part), &safe);
            }
        }
    }
    message
}
