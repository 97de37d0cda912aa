//! Logins by host, from a `.netrc` file.

use crate::target::cache_key::CacheKey;

#[derive(Clone, Default)]
pub struct Netrc(Vec<NetrcEntry>);

#[derive(Clone, Default)]
struct NetrcEntry {
    /// `None` is the default entry.
    host: Option<String>,
    login: String,
    password: String,
}

impl Netrc {
    pub fn add_to_key(&self, key: &mut CacheKey) {
        for NetrcEntry { host, login, password } in &self.0 {
            key.add_each("netrc host", host);
            key.add_each("netrc login", [login, password]);
        }
    }

    pub fn parse(text: &str) -> Self {
        let mut entries: Vec<NetrcEntry> = Vec::new();
        let mut in_macro = false;
        // The keyword whose value is the next word, which may be on a later line.
        let mut keyword: Option<String> = None;
        for line in text.lines().map(str::trim) {
            in_macro &= !line.is_empty();
            if in_macro || line.starts_with('#') {
                continue;
            }
            let mut follows_stray_word = false;
            for word in words_of(line) {
                match (keyword.take().as_deref(), entries.last_mut()) {
                    (Some("machine"), _) => entries.push(NetrcEntry { host: Some(word), ..NetrcEntry::default() }),
                    (Some("login"), Some(entry)) => entry.login = word,
                    (Some("password"), Some(entry)) => entry.password = word,
                    (Some(_), _) => {}
                    // Only a value may start with `#`. Anywhere else, it starts a comment.
                    (None, _) if word.starts_with('#') => break,
                    (None, _) => match word.to_ascii_lowercase().as_str() {
                        // In prose such as `// default registry`, this word must not open a login to all hosts.
                        "default" if !follows_stray_word => entries.push(NetrcEntry::default()),
                        "macdef" => {
                            in_macro = true;
                            break;
                        }
                        known @ ("machine" | "login" | "password" | "account") => keyword = Some(known.into()),
                        _ => follows_stray_word = true,
                    },
                }
            }
        }
        entries.sort_by_key(|entry| entry.host.is_none());
        Self(entries)
    }

    /// Whether the host has an entry of its own, and not only the default one.
    pub fn names(&self, host: &str) -> bool {
        self.0.iter().any(|entry| entry.host.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(host)))
    }

    /// The `user:password` for a host: the given one if it has a password, else the first entry that fits it.
    /// A user whom no entry names gets the password of an entry with no login.
    pub fn complete(&self, host: &str, given: Option<Vec<u8>>) -> Option<Vec<u8>> {
        let user = given.as_deref().and_then(|given| given.strip_suffix(b":")).filter(|user| !user.contains(&b':'));
        if given.is_some() && user.is_none() {
            return given;
        }
        let entries =
            || self.0.iter().filter(|entry| entry.host.as_ref().is_none_or(|own| own.eq_ignore_ascii_case(host)));
        let found = entries()
            .find(|entry| user.is_none_or(|user| user == entry.login.as_bytes()))
            .or_else(|| entries().find(|entry| entry.login.is_empty()));
        let login =
            found.map(|entry| [user.unwrap_or(entry.login.as_bytes()), b":", entry.password.as_bytes()].concat());
        login.filter(|login| login != b":").or(given)
    }
}

/// Words are split at blanks, except within double quotes, where a backslash escapes.
fn words_of(line: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut rest = line.chars();
    while let Some(first) = rest.find(|character| !character.is_whitespace()) {
        let mut word = String::new();
        if first == '"' {
            while let Some(character) = rest.next().filter(|character| *character != '"') {
                word.extend(if character == '\\' { rest.next().map(unescape) } else { Some(character) });
            }
        } else {
            word.push(first);
            word.extend(rest.by_ref().take_while(|character| !character.is_whitespace()));
        }
        words.push(word);
    }
    words
}

fn unescape(character: char) -> char {
    match character {
        'n' => '\n',
        'r' => '\r',
        't' => '\t',
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn entries_are_found_by_host_and_user() {
        let netrc = Netrc::parse(
            "default login any password x\n# machine a login no\nmacdef init\nmachine a login no\n\n\
             machine A\r\n login one\n password \"p \\\"q\"\nmachine a login two password machine",
        );
        let login = |host, given: Option<&str>| netrc.complete(host, given.map(Vec::from)).unwrap();
        assert_eq!(login("a", None), b"one:p \"q");
        assert_eq!(login("a", Some("two:")), b"two:machine");
        assert_eq!(login("a", Some("two:own")), b"two:own");
        assert_eq!(login("b", None), b"any:x");
    }

    #[test]
    fn an_entry_with_no_login_fits_any_user_who_gave_no_password() {
        let netrc = Netrc::parse("machine a password p");
        let login = |host, given: &str| netrc.complete(host, Some(given.into())).unwrap();
        assert_eq!(login("a", "me:"), b"me:p");
        assert_eq!(login("a", "me:own:"), b"me:own:");
        assert_eq!(login("b", "me:"), b"me:");
    }

    #[test]
    fn an_entry_that_names_the_user_comes_before_one_with_no_login() {
        for text in ["machine a password p machine a login me password q", "machine a default login me password q"] {
            assert_eq!(Netrc::parse(text).complete("a", Some("me:".into())).unwrap(), b"me:q", "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn a_login_never_goes_to_an_unnamed_host(text in "(machine |login |password |macdef |[ab\"\\\\# \n]){0,20}") {
            prop_assert_eq!(Netrc::parse(&text).complete("c", None), None);
        }
    }
}
