//! `--connect-to`: connects to another host or port than the URL names. TLS and `Host` still use the URL's.

use std::borrow::Cow;

use url::{Host, Url};

/// A part that is `None` matches anything, or stays as it is.
#[derive(Clone)]
pub struct ConnectTo {
    from: (Option<String>, Option<u16>),
    to: (Option<String>, Option<u16>),
}

impl ConnectTo {
    /// Reads `HOST1:PORT1:HOST2:PORT2`.
    pub fn parse(text: &str) -> Result<Self, String> {
        let parse = || {
            let (from_host, rest) = split_host(text)?;
            let (from_port, rest) = rest.split_once(':')?;
            let (to_host, to_port) = split_host(rest)?;
            let port = |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
            Some(Self { from: (from_host, port(from_port)?), to: (to_host, port(to_port)?) })
        };
        parse().ok_or_else(|| "write it like example.com:443:other.example.com:8443; any part may be empty".into())
    }

    fn applies_to(&self, url: &Url) -> bool {
        self.from.0.as_deref().is_none_or(|host| url.host_str() == Some(host))
            && self.from.1.is_none_or(|port| url.port_or_known_default() == Some(port))
            && self.to != (None, None)
    }
}

/// The URL with the host and port to connect to. The first entry that applies counts.
pub fn apply<'u>(entries: &[ConnectTo], url: &'u Url) -> Cow<'u, Url> {
    let Some(ConnectTo { to: (host, port), .. }) = entries.iter().find(|entry| entry.applies_to(url)) else {
        return Cow::Borrowed(url);
    };
    let mut server = url.clone();
    // Neither can fail: the host has been parsed, and a web URL can have a port.
    let _ = (server.set_host(host.as_deref().or(url.host_str())), server.set_port(port.or(url.port())));
    Cow::Owned(server)
}

/// The host as a URL spells it, and what follows its colon.
fn split_host(text: &str) -> Option<(Option<String>, &str)> {
    let end = if text.starts_with('[') { text.find(']')? + 1 } else { text.find(':')? };
    let host = if end == 0 { None } else { Some(Host::parse(&text[..end]).ok()?.to_string()) };
    Some((host, text[end..].strip_prefix(':')?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_entry_that_applies_counts() {
        let entries = [":::", "A.test:443:[::1]:", "[::1]:::81", ":80:b.test:8080"];
        let entries = entries.map(|text| ConnectTo::parse(text).unwrap());
        for (url, server) in [
            ("https://a.test/", "https://[::1]/"),
            ("http://a.test/", "http://b.test:8080/"),
            ("http://[::1]/", "http://[::1]:81/"),
            ("https://c.test/", "https://c.test/"),
        ] {
            assert_eq!(apply(&entries, &url.parse().unwrap()).as_str(), server);
        }
        for text in ["", "a:1:b", "a:x:b:1", "a:1:b:70000", "[::1:1:b:1", "a:1:b c:1"] {
            assert!(ConnectTo::parse(text).is_err(), "{text}");
        }
    }
}
