//! The Netscape cookie file, as curl reads and writes it.

use http::header::HeaderValue;

use super::{Cookie, Key};

const HTTP_ONLY: &str = "#HttpOnly_";

pub fn parse(text: &str) -> Result<Vec<(Key, Cookie)>, String> {
    let mut cookies = Vec::new();
    for (index, line) in text.lines().enumerate() {
        let line = line.trim_start();
        let (line, http_only) = line.strip_prefix(HTTP_ONLY).map_or((line, false), |rest| (rest, true));
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let malformed = |why: &str| format!("line {} {why}", index + 1);
        let fields: Vec<&str> = line.split('\t').collect();
        let [domain, subdomains, path, secure, expiry, name, ref value @ ..] = fields[..] else {
            return Err(malformed("is not a cookie of seven fields split by tabs"));
        };
        let value = value.first().unwrap_or(&"").trim_end();
        HeaderValue::from_bytes(format!("{name}={value}").as_bytes())
            .map_err(|_| malformed("has a control character"))?;
        // Python leaves the expiry of a session cookie empty, and some browser extensions write a fraction.
        let expiry = if expiry.is_empty() && !name.is_empty() { Ok(0.0) } else { expiry.parse::<f64>() };
        let expiry = expiry.map_err(|_| malformed("has no expiry, in seconds since 1970, as its fifth field"))?;
        let cookie = Cookie {
            value: value.into(),
            secure: secure.eq_ignore_ascii_case("true"),
            http_only,
            expiry: (expiry != 0.0).then_some(expiry as u64),
            order: 0,
        };
        cookies.push((Key::new(name, domain, subdomains.eq_ignore_ascii_case("true"), path), cookie));
    }
    Ok(cookies)
}

pub fn render(cookies: &[(&Key, &Cookie)]) -> String {
    let word = |is_true| if is_true { "TRUE" } else { "FALSE" };
    // Python's `MozillaCookieJar` requires this first line.
    let mut text = String::from("# Netscape HTTP Cookie File\n\n");
    for (Key { name, domain, with_subdomains, path }, Cookie { value, secure, http_only, expiry, .. }) in cookies {
        text += &format!(
            "{}{}{domain}\t{}\t{}\t{}\t{}\t{name}\t{value}\n",
            if *http_only { HTTP_ONLY } else { "" },
            if *with_subdomains { "." } else { "" },
            word(*with_subdomains),
            if path.is_empty() { "/" } else { path },
            word(*secure),
            // curl reads it as a signed number.
            expiry.unwrap_or(0).min(i64::MAX as u64),
        );
    }
    text
}

pub fn max_line_bytes(key: &Key, cookie: &Cookie) -> usize {
    key.name.len() + key.domain.len() + key.path.len() + cookie.value.len() + 50
}
