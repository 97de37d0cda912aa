//! Cookies from a Netscape cookie file, each sent only where the file says.

use std::cmp::Reverse;

use http::header::HeaderValue;
use url::Url;

use super::address;

#[derive(Default, Hash)]
pub struct CookieJar(Vec<Cookie>);

#[derive(Hash)]
struct Cookie {
    domain: String,
    with_subdomains: bool,
    path: String,
    secure: bool,
    pair: String,
}

impl CookieJar {
    /// Adds a file's cookies, but for those that expired before `now`, in seconds since 1970.
    pub fn load(&mut self, text: &str, now: u64) -> Result<(), String> {
        for (index, line) in text.lines().enumerate() {
            let line = line.trim_start();
            let line = line.strip_prefix("#HttpOnly_").unwrap_or(line);
            if line.is_empty() || line.starts_with('#') {
                continue;
            }
            let malformed = || format!("line {} is not a cookie of seven fields split by tabs", index + 1);
            let fields: Vec<&str> = line.split('\t').collect();
            let [domain, subdomains, path, secure, expiry, name, ref value @ ..] = fields[..] else {
                return Err(malformed());
            };
            let pair = format!("{name}={}", value.first().unwrap_or(&"").trim_end());
            let expiry = expiry.parse::<f64>().ok().filter(|_| HeaderValue::try_from(&pair).is_ok());
            let expiry = expiry.ok_or_else(malformed)?;
            if expiry == 0.0 || expiry > now as f64 {
                self.0.push(Cookie {
                    domain: domain.trim_start_matches('.').into(),
                    with_subdomains: subdomains.eq_ignore_ascii_case("true"),
                    path: path.into(),
                    secure: secure.eq_ignore_ascii_case("true"),
                    pair,
                });
            }
        }
        self.0.sort_by_key(|cookie| Reverse(cookie.path.len()));
        Ok(())
    }

    /// The `Cookie` value for a URL, ending in the cookies that were `typed`. `None` if the jar adds nothing.
    pub fn header_for(&self, url: &Url, typed: Option<&HeaderValue>) -> Option<HeaderValue> {
        let own = self.0.iter().filter(|cookie| cookie.goes_to(url)).map(|cookie| cookie.pair.as_bytes());
        let mut pairs: Vec<&[u8]> = own.collect();
        pairs.first()?;
        pairs.extend(typed.map(HeaderValue::as_bytes));
        HeaderValue::from_bytes(&pairs.join(&b"; "[..])).ok()
    }
}

impl Cookie {
    fn goes_to(&self, url: &Url) -> bool {
        let host = address::host(url);
        let is_its_host = host.eq_ignore_ascii_case(&self.domain)
            || (self.with_subdomains && url.domain().is_some() && address::is_within(host, &self.domain));
        let below = url.path().strip_prefix(self.path.trim_end_matches('/'));
        let is_private = url.scheme() == "https" || ["localhost", "127.0.0.1", "::1"].contains(&host);
        is_its_host
            && below.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
            && (is_private || !self.secure)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_cookie_keeps_to_its_domain_path_scheme_and_time() {
        let mut jar = CookieJar::default();
        let text = "# note\n.a.test\tTRUE\t/\tFALSE\t0\twide\t1\n#HttpOnly_a.test\tFALSE\t/in\tTRUE\t99\tnarrow\t2\r\n\
                    a.test\tFALSE\t/\tFALSE\t5\told\t3\n";
        jar.load(text, 50).unwrap();
        let sent = |url: &str| jar.header_for(&url.parse().unwrap(), None);
        assert_eq!(sent("https://a.test/in/x").unwrap(), "narrow=2; wide=1");
        for url in ["http://a.test/in", "https://a.test/inner", "https://b.a.test/in"] {
            assert_eq!(sent(url).unwrap(), "wide=1", "{url}");
        }
        assert_eq!(sent("https://ba.test/"), None);
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn no_file_sends_a_cookie_to_an_unnamed_host(text in "((TRUE|0|/|\\.|a|#|é)?\t){4,8}\n?") {
            let mut jar = CookieJar::default();
            let _ = jar.load(&text, 1);
            prop_assert_eq!(jar.header_for(&"https://b.test/".parse().unwrap(), None), None);
        }
    }
}
