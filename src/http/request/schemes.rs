//! The URL schemes that `--proto` and `--proto-redir` allow.

use url::Url;

/// The other protocols that curl knows. A list may name these protocols, to no effect.
const OTHERS: &str = "dict file ftp ftps gopher gophers imap imaps ipfs ipns ldap ldaps mqtt mqtts pop3 pop3s rtmp \
    rtmpe rtmps rtmpt rtmpte rtmpts rtsp scp sftp smb smbs smtp smtps telnet tftp ws wss";

#[derive(Clone, Copy)]
pub struct Schemes {
    pub http: bool,
    pub https: bool,
}

impl Schemes {
    pub const ALL: Self = Self { http: true, https: true };

    /// Reads a list such as `=https` or `-all,+https`.
    pub fn parse(list: &str) -> Result<Self, String> {
        let mut allowed = Self::ALL;
        for entry in list.to_ascii_lowercase().split(',').filter(|entry| !entry.is_empty()) {
            let name = entry.strip_prefix(['+', '-', '=']).unwrap_or(entry);
            if entry.starts_with('=') {
                allowed = Self { http: false, https: false };
            }
            let is_on = !entry.starts_with('-');
            match name {
                "all" => allowed = Self { http: is_on, https: is_on },
                "http" => allowed.http = is_on,
                "https" => allowed.https = is_on,
                _ if OTHERS.split(' ').any(|other| other == name) => {}
                _ => return Err("it names an unknown protocol; write a list like =https or -all,+https".into()),
            }
        }
        Ok(allowed)
    }

    pub fn and(self, other: Self) -> Self {
        Self { http: self.http && other.http, https: self.https && other.https }
    }

    pub fn allow(self, url: &Url) -> bool {
        if url.scheme() == "https" { self.https } else { self.http }
    }
}
