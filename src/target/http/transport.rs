//! How to reach a server. Each send gets a connection of its own, so that whether it left is never in doubt.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use rustls::ClientConfig;
use url::Url;

use super::address;
use super::proxy::Proxies;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// How much of an HTTP/2 body may be on its way, which also bounds what a slow reader makes us keep.
const HTTP2_WINDOW: u32 = 4 * 1024 * 1024;

pub struct Transport {
    pub tls: ClientConfig,
    pub protocol: Protocol,
    pub proxies: Proxies,
    /// The user and the password.
    pub proxy_login: Option<(String, String)>,
    pub pins: Vec<Pin>,
    /// Keeps the addresses that may be used.
    pub family: fn(&IpAddr) -> bool,
    pub unix_socket: Option<PathBuf>,
    pub connect_timeout: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    /// HTTP/2 where TLS offers it.
    Negotiated,
    Http1,
    Http2,
}

/// Addresses that stand in for a name's own.
#[derive(Clone)]
pub struct Pin {
    /// `*` is any host.
    pub host: String,
    pub port: u16,
    pub addresses: Vec<IpAddr>,
}

/// When one connection reached each stage.
#[derive(Default)]
pub struct Milestones {
    pub resolved: OnceLock<Instant>,
    pub connected: OnceLock<Instant>,
}

struct Resolver {
    /// Those for the port in use.
    pins: Vec<Pin>,
    family: fn(&IpAddr) -> bool,
    milestones: Arc<Milestones>,
}

impl Transport {
    /// What curl does when no flag says otherwise.
    pub fn new(tls: ClientConfig) -> Self {
        Self {
            tls,
            protocol: Protocol::Negotiated,
            proxies: Proxies::new(None, None),
            proxy_login: None,
            pins: Vec::new(),
            family: |_| true,
            unix_socket: None,
            connect_timeout: Some(CONNECT_TIMEOUT),
        }
    }

    pub fn proxy_for(&self, url: &Url) -> Result<Option<&Url>> {
        if self.unix_socket.is_some() { Ok(None) } else { self.proxies.for_url(url) }
    }

    /// What a connection for `url` goes to, for messages.
    pub fn peer(&self, url: &Url) -> String {
        match (&self.unix_socket, self.proxy_for(url)) {
            (Some(path), _) => path.display().to_string(),
            (_, Ok(Some(proxy))) => format!("the proxy {}", address::host_and_port(proxy)),
            _ => address::host_and_port(url),
        }
    }

    /// A client for one request. Building one costs microseconds.
    pub fn client(&self, url: &Url, milestones: &Arc<Milestones>) -> Result<reqwest::Client> {
        let proxy = self.proxy_for(url)?;
        let port = proxy.unwrap_or(url).port_or_known_default();
        // Under `socks5://`, the URL's host is resolved here as well as the proxy's.
        let names_url = |pin: &Pin| Some(pin.port) == url.port_or_known_default() && pin.host == address::host(url);
        let pins = self.pins.iter().filter(|pin| Some(pin.port) == port || names_url(pin)).cloned().collect();
        let on_connect = Arc::clone(milestones);
        let mut tls = self.tls.clone();
        tls.alpn_protocols = match self.protocol {
            Protocol::Negotiated => vec![b"h2".into(), b"http/1.1".into()],
            Protocol::Http1 => vec![b"http/1.1".into()],
            Protocol::Http2 => vec![b"h2".into()],
        };
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .no_proxy()
            .pool_max_idle_per_host(0)
            .http1_title_case_headers()
            .http1_allow_obsolete_multiline_headers_in_responses(true)
            .http1_ignore_invalid_headers_in_responses(true)
            .http1_max_headers(1000)
            .http2_max_header_list_size(300 * 1024)
            .http2_max_frame_size(256 * 1024)
            .http2_initial_stream_window_size(HTTP2_WINDOW)
            .http2_initial_connection_window_size(HTTP2_WINDOW)
            .dns_resolver(Resolver { pins, family: self.family, milestones: Arc::clone(milestones) })
            .connector_layer(tower::util::MapResponseLayer::new(move |connection| {
                let _ = on_connect.connected.set(Instant::now());
                connection
            }));
        // The default drops a connection whose server is slow to read an upload, which is for our timeouts to judge.
        #[cfg(target_os = "linux")]
        {
            builder = builder.tcp_user_timeout(None);
        }
        if self.protocol == Protocol::Http2 {
            builder = builder.http2_prior_knowledge();
        }
        if let Some(limit) = self.connect_timeout {
            builder = builder.connect_timeout(limit);
        }
        if let Some(path) = &self.unix_socket {
            builder = builder.unix_socket(path.as_path());
        }
        if let Some(proxy) = proxy {
            let proxy = reqwest::Proxy::all(proxy.clone()).map_err(reqwest::Error::without_url)?;
            builder = builder.proxy(match &self.proxy_login {
                Some((user, password)) => proxy.basic_auth(user, password),
                None => proxy,
            });
        }
        Ok(builder.build()?)
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let pinned = |host: &str| self.pins.iter().rfind(|pin| pin.host.eq_ignore_ascii_case(host));
        let known = pinned(name.as_str()).or_else(|| pinned("*")).map(|pin| pin.addresses.clone()).or_else(|| {
            // RFC 6761 reserves these names, so no thread need ask about them.
            address::is_within(name.as_str(), "localhost")
                .then(|| vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()])
        });
        let (family, milestones) = (self.family, Arc::clone(&self.milestones));
        Box::pin(async move {
            let mut addresses: Vec<SocketAddr> = match known {
                Some(known) => known.into_iter().map(|ip| SocketAddr::new(ip, 0)).collect(),
                None => tokio::net::lookup_host((name.as_str(), 0)).await?.collect(),
            };
            addresses.retain(|address| family(&address.ip()));
            if addresses.is_empty() {
                return Err("it has no address of the family asked for".into());
            }
            let _ = milestones.resolved.set(Instant::now());
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}
