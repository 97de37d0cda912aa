//! What of a request goes into the key of its cached answer.

use anyhow::Result;
use http::header::HeaderMap;
use ring::digest;

use super::reply_output::ReplyOutput;
use crate::http::request::Request;
use crate::http::request::upload::Upload;
use crate::policy::http::IDEMPOTENCY_KEY;
use crate::target::cache_key::CacheKey;

pub async fn add_request(key: &mut CacheKey, request: &Request, output: &ReplyOutput) -> Result<()> {
    let Request { method, url, mirrors, trusts_mirrors, headers, removed, upload, jar, netrc, redirects, .. } = request;
    key.add("method", method.as_str());
    key.add("url", url.as_str());
    key.add_each("mirror", mirrors.iter().map(|mirror| mirror.as_str()));
    key.add_switch("trusts mirrors", *trusts_mirrors);
    for (name, value) in sorted(headers, request.has_random_key) {
        key.add_each("header", [name.as_bytes(), value]);
    }
    key.add_each("removed header", removed.iter().map(|name| name.as_str()));
    jar.add_to_key(key);
    netrc.add_to_key(key);
    if let Some(redirects) = redirects {
        key.add("most redirects", redirects.max.to_be_bytes());
        key.add_switch("trusts redirects", redirects.trusted);
        key.add_switch("sets referer", redirects.sets_referer);
        key.add_switch("redirects to http", redirects.schemes.http);
        key.add_switch("redirects to https", redirects.schemes.https);
    }
    key.add_switch("includes heads", output.includes_heads);
    key.add_switch("heads only", output.heads_only);
    key.add_switch("decodes", output.decodes);
    key.add_each("most bytes", output.max_bytes.map(u64::to_be_bytes));
    key.add_each("checksum", output.checksum.as_ref().map(|checksum| &checksum.hex));
    key.add_variables(|name| name.to_str().is_some_and(chooses_server));
    if let Some(bearer) = &request.bearer {
        bearer.add_to_key(key)?;
    }
    match upload {
        Some(upload) => add_body(key, upload).await,
        None => Ok(()),
    }
}

/// Whether a variable names a proxy, or the certificates to trust.
fn chooses_server(variable: &str) -> bool {
    let name = variable.to_ascii_lowercase();
    name.ends_with("_proxy") || ["ssl_cert_file", "ssl_cert_dir", "curl_ca_bundle"].contains(&name.as_str())
}

fn sorted(headers: &HeaderMap, has_random_key: bool) -> Vec<(&str, &[u8])> {
    let counted = headers.iter().filter(|(name, _)| !(has_random_key && *name == IDEMPOTENCY_KEY));
    let mut lines: Vec<_> = counted.map(|(name, value)| (name.as_str(), value.as_bytes())).collect();
    lines.sort_by_key(|(name, _)| *name);
    lines
}

/// A form's boundary is random, so a fixed word stands for it. A boundary never spans two pieces of the body.
async fn add_body(key: &mut CacheKey, upload: &Upload) -> Result<()> {
    let content_type = upload.content_type.as_ref().map_or(&[][..], |value| value.as_bytes());
    let at = memchr::memmem::find(content_type, b"; boundary=").unwrap_or(content_type.len());
    let boundary = content_type[at..].strip_prefix(b"; boundary=");
    key.add("content type", &content_type[..at]);
    let mut body = digest::Context::new(&digest::SHA256);
    let mut cursor = upload.cursor(0, false);
    while !cursor.is_at_end() {
        let bytes = cursor.step().await?;
        match boundary.and_then(|boundary| Some((memchr::memmem::find(&bytes, boundary)?, boundary.len()))) {
            Some((at, length)) => body.update(&[&bytes[..at], b"\0boundary\0", &bytes[at + length..]].concat()),
            None => body.update(&bytes),
        }
        tokio::task::yield_now().await;
    }
    key.add("body", body.finish());
    Ok(())
}
