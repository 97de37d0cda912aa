//! Which proxy serves a URL, by curl's rules.

use std::net::IpAddr;

use anyhow::{Result, anyhow};
use ipnet::IpNet;
use url::Url;

use crate::http::address;

#[derive(Default)]
pub struct Proxies {
    /// An invalid variable is an error only for a URL that would use it.
    http: Option<Result<Url, String>>,
    https: Option<Result<Url, String>>,
    exceptions: String,
}

impl Proxies {
    /// The arguments override the environment variables. An empty `proxy` turns proxies off.
    pub fn new(proxy: Option<&str>, exceptions: Option<String>) -> Self {
        let variable = |names: &[&'static str]| {
            names.iter().find_map(|name| Some((*name, std::env::var(name).ok().filter(|value| !value.is_empty())?)))
        };
        let choose = |names: &[&'static str]| {
            let (name, text) = proxy.map(|text| ("--proxy", text.to_owned())).or_else(|| variable(names))?;
            (!text.is_empty()).then(|| parse(&text).map_err(|why| format!("invalid proxy in {name}: {why}")))
        };
        Self {
            // Under CGI, HTTP_PROXY is set by whoever sends the request.
            http: choose(&["http_proxy", "all_proxy", "ALL_PROXY"]),
            https: choose(&["https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY"]),
            exceptions: exceptions.or_else(|| Some(variable(&["no_proxy", "NO_PROXY"])?.1)).unwrap_or_default(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.http.is_none() && self.https.is_none()
    }

    pub fn use_tls(&self) -> bool {
        [&self.http, &self.https].into_iter().flatten().flatten().any(|proxy| proxy.scheme() == "https")
    }

    pub fn for_url(&self, url: &Url) -> Result<Option<&Url>> {
        let proxy = if url.scheme() == "https" { &self.https } else { &self.http };
        let proxy = proxy.as_ref().filter(|_| !is_excepted(address::host(url), &self.exceptions));
        proxy.map(|proxy| proxy.as_ref().map_err(|why| anyhow!("{why}"))).transpose()
    }
}

fn parse(text: &str) -> Result<Url, String> {
    let mut url = address::parse_any_scheme(text)?;
    if !["http", "https", "socks4", "socks4a", "socks5", "socks5h"].contains(&url.scheme()) || !url.has_host() {
        return Err("write it as http://HOST:PORT, https://HOST:PORT or socks5://HOST:PORT".into());
    }
    // The parser hides a port that is its scheme's default.
    if url.port().is_none() && url.scheme() != "https" && !text.trim_end_matches('/').ends_with(":80") {
        let _ = url.set_port(Some(1080));
    }
    Ok(url)
}

fn is_excepted(host: &str, exceptions: &str) -> bool {
    let ip = host.parse::<IpAddr>().ok();
    exceptions.split([',', ' ', '\t', '\r', '\n']).any(|entry| match ip {
        _ if entry == "*" => true,
        Some(ip) => {
            entry.trim_matches(['[', ']']).parse() == Ok(ip) || entry.parse().is_ok_and(|net: IpNet| net.contains(&ip))
        }
        None => address::is_within(host, entry),
    })
}

#[cfg(any(test, feature = "fuzzing"))]
pub mod properties {
    use super::*;

    /// `bytes` are a URL on one line, and then the value of `no_proxy`.
    pub fn check(bytes: &[u8]) {
        let text = String::from_utf8_lossy(bytes);
        let (url, list) = text.split_once('\n').unwrap_or((&text, ""));
        let Ok(url) = address::parse(url) else { return };
        let host = address::host(&url);
        let expected = list.split([',', ' ', '\t', '\r', '\n']).any(|entry| entry == "*" || covers(entry, host));
        assert_eq!(is_excepted(host, list), expected);
        assert_eq!(is_excepted(host, &list.to_ascii_uppercase()), expected);
        let can_be_listed = !host.contains(',') && !host.trim_matches('.').is_empty();
        assert!(!can_be_listed || is_excepted(host, &format!("{list},{host}\n")));
    }

    /// A name is compared label by label, and an address never as text.
    fn covers(entry: &str, host: &str) -> bool {
        let labels = |name: &str| name.split('.').map(str::to_ascii_lowercase).collect::<Vec<_>>();
        let (domain, network) = (entry.trim_matches('.'), entry.parse::<IpNet>());
        match (host.parse::<IpAddr>(), network) {
            (Ok(ip), Ok(network)) => (network.network()..=network.broadcast()).contains(&ip),
            (Ok(ip), Err(_)) => entry.trim_matches(['[', ']']).parse() == Ok(ip),
            (Err(_), _) => !domain.is_empty() && labels(host.trim_end_matches('.')).ends_with(&labels(domain)),
        }
    }

    #[cfg(test)]
    proptest::proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn only_a_listed_host_is_excepted(
            host in r"([ab]{1,2}\.){0,2}[ab]\.?|10\.[01]\.0\.1|\[::[12]\]",
            list in r"((\.?([abA]{1,2}\.)?[abB]|10\.[01]\.0\.[01](/(8|16|32))?|0\.1|::1(/127)?|\[::2\]|\*a?)[, \t\n]{1,2}){0,3}",
        ) {
            check(format!("{host}\n{list}").as_bytes());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exceptions_are_domains_addresses_and_networks() {
        let list = "A.test, .b.test,\t10.0.0.0/8,::1\r\n,,0.1";
        for host in ["a.test", "x.a.test", "b.test.", "10.1.2.3", "::1"] {
            assert!(is_excepted(host, list), "{host}");
        }
        for host in ["xa.test", "test", "11.0.0.1"] {
            assert!(!is_excepted(host, list) && is_excepted(host, "*"), "{host}");
        }
    }

    #[test]
    fn the_default_port_is_curls() {
        let port = |text| parse(text).unwrap().port_or_known_default();
        assert_eq!(["p", "http://p:80/", "https://p", "socks5h://p"].map(port), [1080, 80, 443, 1080].map(Some));
    }
}
