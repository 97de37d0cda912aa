//! The cookie jar: it takes cookies from files and replies, and sends each only where it belongs.

mod netscape;
mod set_cookie;

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Write;
use std::rc::Rc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use http::header::{HeaderMap, HeaderValue, SET_COOKIE};
use url::Url;

use crate::http::address;
use crate::output::destination::Destination;
use crate::output::sink::Sink;
use crate::target::cache_key::CacheKey;

/// curl has the same limit.
const MAX_COOKIES_IN_REPLY: usize = 50;
/// Servers cannot grow a jar past this, so that its file can always be read again.
const MAX_JAR_BYTES: usize = 7 << 20;

/// Clones share their cookies. The default is no jar at all, which keeps nothing.
#[derive(Clone, Default)]
pub struct CookieJar(Option<Rc<SharedJar>>);

#[derive(Default)]
struct SharedJar {
    cookies: RefCell<Cookies>,
    /// Keeps an older copy from replacing a newer one.
    saving: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct Cookies {
    by_key: BTreeMap<Key, Cookie>,
    next_order: u64,
    /// At least the size of the file that holds the cookies.
    bytes: usize,
    has_had_reply: bool,
    is_saved: bool,
}

/// A cookie replaces the one with the same key.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    name: String,
    /// In lower case, with no leading dot and no brackets.
    domain: String,
    with_subdomains: bool,
    /// With no slash at its end, so the root is empty.
    path: String,
}

#[derive(PartialEq)]
struct Cookie {
    value: String,
    secure: bool,
    http_only: bool,
    /// In seconds since 1970. A session cookie has none.
    expiry: Option<u64>,
    /// The order of creation, which the jar sets.
    order: u64,
}

impl CookieJar {
    pub fn empty() -> Self {
        Self(Some(Rc::default()))
    }

    /// Adds the cookies of a Netscape cookie file.
    pub fn load(&self, text: &str) -> Result<(), String> {
        let Some(jar) = &self.0 else { return Ok(()) };
        let now = now();
        for (key, cookie) in netscape::parse(text)?.into_iter().filter(|(_, cookie)| cookie.is_live(now)) {
            jar.cookies.borrow_mut().insert(key, cookie);
        }
        Ok(())
    }

    /// Takes the cookies that a reply from `url` sets or deletes.
    pub fn learn(&self, url: &Url, headers: &HeaderMap) {
        let Some(jar) = &self.0 else { return };
        let mut cookies = jar.cookies.borrow_mut();
        cookies.has_had_reply = true;
        let now = now();
        let lines = headers.get_all(SET_COOKIE).iter().take(MAX_COOKIES_IN_REPLY);
        for (key, cookie) in lines.filter_map(|line| set_cookie::parse(line.as_bytes(), url)) {
            if !is_secure(url) && cookies.would_shadow_secure(&key, now) {
                continue;
            }
            if !cookie.is_live(now) {
                cookies.remove(&key);
            } else if cookies.has_room_for(&key, &cookie) {
                cookies.insert(key, cookie);
            }
        }
    }

    /// The `Cookie` value for a URL, ending in the cookies that were `typed`. `None` if the jar adds nothing.
    pub fn header_for(&self, url: &Url, typed: Option<&HeaderValue>) -> Option<HeaderValue> {
        let cookies = self.0.as_ref()?.cookies.borrow();
        let mut sent: Vec<_> = cookies
            .live(now())
            .filter(|(key, cookie)| key.goes_to(url) && (!cookie.secure || is_secure(url)))
            .collect();
        sent.first()?;
        // RFC 6265, section 5.4.
        sent.sort_by_key(|(key, cookie)| (Reverse(key.path.len()), cookie.order));
        let own = sent.iter().map(|(key, cookie)| format!("{}={}", key.name, cookie.value).into_bytes());
        let pairs: Vec<_> = own.chain(typed.map(|typed| typed.as_bytes().to_vec())).collect();
        HeaderValue::from_bytes(&pairs.join(&b"; "[..])).ok()
    }

    /// Writes the jar, unless nothing has changed since the last time or no server has replied.
    pub async fn save(&self, destination: &Destination, sink: &Sink) -> Result<()> {
        let Some(jar) = &self.0 else { return Ok(()) };
        let _saving = jar.saving.lock().await;
        let Some(text) = jar.cookies.borrow_mut().take_unsaved() else { return Ok(()) };
        let write = async {
            let mut held = destination.hold_privately()?;
            held.write_all(text.as_bytes())?;
            held.deliver(sink).await
        };
        write.await.inspect_err(|_| jar.cookies.borrow_mut().is_saved = false).context("cannot save the cookies")
    }

    pub fn add_to_key(&self, key: &mut CacheKey) {
        key.add_switch("keeps cookies", self.0.is_some());
        let Some(jar) = &self.0 else { return };
        for (Key { name, domain, with_subdomains, path }, cookie) in jar.cookies.borrow().live(now()) {
            key.add_each("cookie", [name, domain, path]);
            key.add("cookie value", &cookie.value);
            key.add("cookie scope", [*with_subdomains, cookie.secure].map(u8::from));
        }
    }
}

impl Cookies {
    fn live(&self, now: u64) -> impl Iterator<Item = (&Key, &Cookie)> {
        self.by_key.iter().filter(move |(_, cookie)| cookie.is_live(now))
    }

    fn has_room_for(&self, key: &Key, cookie: &Cookie) -> bool {
        let freed = self.by_key.get(key).map_or(0, |old| netscape::max_line_bytes(key, old));
        self.bytes - freed + netscape::max_line_bytes(key, cookie) <= MAX_JAR_BYTES.max(self.bytes)
    }

    fn insert(&mut self, key: Key, mut cookie: Cookie) {
        let old = self.by_key.get(&key);
        cookie.order = old.map_or(self.next_order, |old| old.order);
        if old == Some(&cookie) {
            return;
        }
        self.remove(&key);
        self.next_order += 1;
        self.bytes += netscape::max_line_bytes(&key, &cookie);
        self.is_saved = false;
        self.by_key.insert(key, cookie);
    }

    fn remove(&mut self, key: &Key) {
        if let Some(old) = self.by_key.remove(key) {
            self.bytes -= netscape::max_line_bytes(key, &old);
            self.is_saved = false;
        }
    }

    /// Plain HTTP may neither replace nor hide a `Secure` cookie (RFC 6265bis, section 5.7).
    fn would_shadow_secure(&self, new: &Key, now: u64) -> bool {
        let from_name = self.by_key.range(Key { name: new.name.clone(), ..Key::default() }..);
        from_name.take_while(|(old, _)| old.name == new.name).any(|(old, cookie)| {
            cookie.secure
                && cookie.is_live(now)
                && (address::is_within(&new.domain, &old.domain) || address::is_within(&old.domain, &new.domain))
                && old.covers_path(&new.path)
        })
    }

    fn take_unsaved(&mut self) -> Option<String> {
        if !self.has_had_reply || std::mem::replace(&mut self.is_saved, true) {
            return None;
        }
        let mut cookies: Vec<_> = self.live(now()).collect();
        cookies.sort_by_key(|(_, cookie)| cookie.order);
        Some(netscape::render(&cookies))
    }
}

impl Key {
    fn new(name: &str, domain: &str, with_subdomains: bool, path: &str) -> Self {
        let domain = domain.trim_start_matches('.').trim_matches(['[', ']']).to_ascii_lowercase();
        Self { name: name.into(), domain, with_subdomains, path: path.trim_end_matches('/').into() }
    }

    fn goes_to(&self, url: &Url) -> bool {
        let host = address::host(url);
        let is_its_host = host == self.domain
            || (self.with_subdomains && url.domain().is_some() && address::is_within(host, &self.domain));
        is_its_host && self.covers_path(url.path())
    }

    fn covers_path(&self, path: &str) -> bool {
        path.strip_prefix(&self.path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
    }
}

impl Cookie {
    fn is_live(&self, now: u64) -> bool {
        self.expiry.is_none_or(|expiry| expiry > now)
    }
}

/// As in curl and browsers, the local host counts as secure.
fn is_secure(url: &Url) -> bool {
    url.scheme() == "https" || ["localhost", "127.0.0.1", "::1"].contains(&address::host(url))
}

fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn learn(jar: &CookieJar, url: &str, line: &str) {
        let headers = HeaderMap::from_iter(HeaderValue::from_bytes(line.as_bytes()).map(|line| (SET_COOKIE, line)));
        jar.learn(&url.parse().unwrap(), &headers);
    }

    fn sent(jar: &CookieJar, url: &str) -> String {
        let header = jar.header_for(&url.parse().unwrap(), None);
        header.map_or(String::new(), |header| String::from_utf8_lossy(header.as_bytes()).into())
    }

    fn text(jar: &CookieJar) -> Option<String> {
        jar.0.as_ref()?.cookies.borrow_mut().take_unsaved()
    }

    #[test]
    fn a_cookie_keeps_to_its_domain_path_scheme_and_time() {
        let jar = CookieJar::empty();
        let text = "# note\n.a.test\tTRUE\t/\tFALSE\t0\twide\t1\n\
                    #HttpOnly_a.test\tFALSE\t/in\tTRUE\t99999999999\tnarrow\t2\r\na.test\tFALSE\t/\tFALSE\t5\told\t3\n";
        jar.load(text).unwrap();
        assert_eq!(sent(&jar, "https://a.test/in/x"), "narrow=2; wide=1");
        for url in ["http://a.test/in", "https://a.test/inner", "https://b.a.test/in"] {
            assert_eq!(sent(&jar, url), "wide=1", "{url}");
        }
        assert_eq!(sent(&jar, "https://ba.test/"), "");
    }

    #[test]
    fn a_server_sets_cookies_only_for_itself() {
        for (from, line, to, is_sent) in [
            ("http://a.shop.co.uk", "a=1; Domain=.Shop.co.uk", "http://b.shop.co.uk", true),
            ("http://a.shop.co.uk", "a=1", "http://b.a.shop.co.uk", false),
            ("http://shop.co.uk", "a=1; Domain=co.uk", "http://shop.co.uk", false),
            ("http://shop.co.uk.", "a=1; Domain=co.uk.", "http://other.co.uk.", false),
            ("http://me.github.io", "a=1; Domain=github.io", "http://you.github.io", false),
            ("http://github.io", "a=1; Domain=github.io", "http://github.io", true),
            ("http://github.io", "a=1; Domain=github.io", "http://you.github.io", false),
            ("http://a.test", "a=1; Domain=test", "http://b.test", false),
            ("http://a.test", "a=1; Domain=b.test", "http://b.test", false),
            ("http://[::1]", "a=1; Secure", "http://[::1]", true),
            ("http://a.test", "a=1; Secure", "https://a.test", false),
            ("https://a.test", "a=1; Secure", "http://a.test", false),
            ("https://a.test", "__Secure-a=1", "https://a.test", false),
            ("https://a.test", "__Host-a=1; Secure; Path=/", "https://a.test", true),
            ("https://a.test", "__Host-a=1; Secure; Path=/; Domain=a.test", "https://a.test", false),
            ("https://a.test", "__host-a=1; Secure; Path=/x", "https://a.test/x", false),
            ("http://a.test", "a=1; Expires=Thu, 01 Jan 1970 00:00:00 -0000", "http://a.test", false),
        ] {
            let jar = CookieJar::empty();
            learn(&jar, from, line);
            assert_eq!(!sent(&jar, to).is_empty(), is_sent, "{line} from {from}");
        }
    }

    #[test]
    fn plain_http_leaves_a_secure_cookie_alone() {
        let jar = CookieJar::empty();
        learn(&jar, "https://www.a.test", "id=good; Secure");
        for line in ["id=bad", "id=; Max-Age=0", "id=bad; Path=/in", "id=bad; Domain=a.test"] {
            learn(&jar, "http://www.a.test", line);
            assert_eq!(sent(&jar, "https://www.a.test/in"), "id=good", "{line}");
        }
    }

    #[test]
    fn servers_cannot_grow_the_file_past_what_can_be_read() {
        let jar = CookieJar::empty();
        (0..2200).for_each(|index| learn(&jar, "https://a.test", &format!("c{index}={}", "x".repeat(4000))));
        assert!((6 << 20..8 << 20).contains(&text(&jar).unwrap().len()));
    }

    proptest! {
        #![proptest_config(crate::policy::seeded())]

        #[test]
        fn no_file_sends_a_cookie_to_an_unnamed_host(text in "((TRUE|0|/|\\.|a|#|é)?\t){4,8}\n?") {
            let jar = CookieJar::empty();
            let _ = jar.load(&text);
            prop_assert_eq!(sent(&jar, "https://b.test/"), "");
        }

        #[test]
        fn whatever_a_server_sets_survives_the_file(
            line in "[a#é \t]{0,3}=[a\"é= \t]{0,3}(; ?(Path=/[aé/\t]{0,2}|Domain=\\.?(a\\.)?test|HttpOnly|Secure|Max-Age=-?[0-9]{3,22})){0,3}",
        ) {
            let (jar, again) = (CookieJar::empty(), CookieJar::empty());
            learn(&jar, "https://a.test/", &line);
            again.load(&text(&jar).unwrap()).unwrap();
            for url in ["https://a.test/a", "http://b.a.test/"] {
                prop_assert_eq!(sent(&jar, url), sent(&again, url));
            }
            prop_assert_eq!(sent(&again, "https://b.test/"), "");
        }
    }
}
