//! What of a request goes into the key of its cached answer.

use std::hash::Hasher;

use anyhow::Result;
use http::header::HeaderMap;

use super::reply_output::ReplyOutput;
use super::request::{IDEMPOTENCY_KEY, Request};
use super::upload::Upload;
use crate::target::cache_key::CacheKey;

pub async fn add_request(key: &mut CacheKey, request: &Request, output: &ReplyOutput) -> Result<()> {
    let Request { method, url, mirrors, trusts_mirrors, headers, removed, upload, jar, netrc, redirects, .. } = request;
    key.add((method, url, mirrors, trusts_mirrors, removed, jar, netrc, redirects));
    key.add(sorted(headers, request.has_random_key));
    key.add((output.includes_heads, output.heads_only, output.decodes, output.max_bytes));
    key.add(output.checksum.as_ref().map(|checksum| &checksum.hex));
    if let Some(bearer) = &request.bearer {
        bearer.add_to_key(key)?;
    }
    key.add(upload.is_some());
    match upload {
        Some(upload) => add_body(key, upload).await,
        None => Ok(()),
    }
}

fn sorted(headers: &HeaderMap, has_random_key: bool) -> Vec<(&str, &[u8])> {
    let counted = headers.iter().filter(|(name, _)| !(has_random_key && *name == IDEMPOTENCY_KEY));
    let mut lines: Vec<_> = counted.map(|(name, value)| (name.as_str(), value.as_bytes())).collect();
    lines.sort_by_key(|(name, _)| *name);
    lines
}

/// A form's boundary is random, so a fixed word stands for it. It is only ever whole within one piece of the body.
async fn add_body(key: &mut CacheKey, upload: &Upload) -> Result<()> {
    let content_type = upload.content_type.as_ref().map_or(&[][..], |value| value.as_bytes());
    let at = memchr::memmem::find(content_type, b"; boundary=").unwrap_or(content_type.len());
    let boundary = content_type[at..].strip_prefix(b"; boundary=");
    key.add(&content_type[..at]);
    let mut cursor = upload.cursor(0, false);
    while !cursor.is_at_end() {
        let bytes = cursor.step().await?;
        match boundary.and_then(|boundary| Some((memchr::memmem::find(&bytes, boundary)?, boundary.len()))) {
            Some((at, length)) => key.write(&[&bytes[..at], b"\0boundary\0", &bytes[at + length..]].concat()),
            None => key.write(&bytes),
        }
        tokio::task::yield_now().await;
    }
    Ok(())
}
