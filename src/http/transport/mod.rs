//! Connects to a server, directly or through a proxy. The requests of a batch share one transport.

pub(super) mod body_stream;
pub mod connect_to;
pub(super) mod connection;
pub mod dial;
pub(super) mod pool;
pub mod proxy;
pub(super) mod socket;
mod socks;
pub mod throttle;
mod tunnel;

use std::cell::OnceCell;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use percent_encoding::percent_decode_str;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio_rustls::TlsConnector;
use url::Url;

use self::connect_to::ConnectTo;
use self::connection::{ConnectStages, Connection, Route};
use self::pool::Pool;
use self::proxy::Proxies;
use self::socket::ByteStream;
use self::throttle::Throttle;
use crate::http::address;
use crate::http::fault::{self, Fault, FetchError, FetchResult, root_cause};
use crate::http::request::basic;
use crate::platform::paths::connect_unix_socket;
use crate::policy::outcome::{Outcome, OutcomeKind, TimeoutKind};
use crate::tls::TlsOptions;

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

/// The bounds that RFC 8305 gives for the wait before the next address is tried.
const MAX_STAGGER: Duration = Duration::from_millis(250);
const MIN_STAGGER: Duration = Duration::from_millis(10);

/// TCP keep-alive notices a server that has vanished in about a minute.
const KEEPALIVE_INTERVAL: Duration = Duration::from_secs(15);
const KEEPALIVE_PROBES: u32 = 3;

pub struct Transport {
    pub tls: ClientConfig,
    /// For an HTTPS proxy, if it is not checked as servers are.
    pub proxy_tls: Option<ClientConfig>,
    pub protocol: Protocol,
    pub proxies: Proxies,
    /// The user and the password.
    pub proxy_login: Option<(String, String)>,
    pub host_overrides: Vec<HostOverride>,
    pub connect_to: Vec<ConnectTo>,
    /// Says whether an address may be used, under `-4` or `-6`.
    pub family: fn(&IpAddr) -> bool,
    pub unix_socket: Option<PathBuf>,
    pub connect_timeout: Option<Duration>,
    pub download_limit: Option<Throttle>,
    pub upload_limit: Option<Throttle>,
    pub reused: Reused,
}

/// What one connection leaves for the next.
#[derive(Default)]
pub struct Reused {
    /// Without a pool, each request gets a new connection and a new lookup.
    pool: Option<Pool>,
    /// A configuration for each `Protocol`, because the handshake offers different protocols.
    tls: [OnceCell<Arc<ClientConfig>>; 3],
}

/// Whether a connection may use the addresses that an earlier one looked up.
#[derive(Clone, Copy, PartialEq)]
pub enum Lookup {
    Recent,
    Fresh,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Protocol {
    /// HTTP/2 where TLS offers it.
    Negotiated,
    Http1,
    Http2,
}

/// One `--resolve` entry: the addresses to use for a host and port instead of asking DNS.
#[derive(Clone)]
pub struct HostOverride {
    /// `*` is any host.
    pub host: String,
    pub port: u16,
    pub addresses: Vec<IpAddr>,
}

impl Transport {
    /// What curl does when no flag says otherwise.
    pub fn new(tls: ClientConfig) -> Self {
        Self {
            tls,
            proxy_tls: None,
            protocol: Protocol::Negotiated,
            proxies: Proxies::new(None, None),
            proxy_login: None,
            host_overrides: Vec::new(),
            connect_to: Vec::new(),
            family: |_| true,
            unix_socket: None,
            connect_timeout: Some(CONNECT_TIMEOUT),
            download_limit: None,
            upload_limit: None,
            reused: Reused::default(),
        }
    }

    /// Sets how an HTTPS proxy is checked. The proxies must be set first.
    pub fn checking_proxies(mut self, options: &TlsOptions) -> Result<Self> {
        if self.proxies.use_tls() {
            self.proxy_tls = options.proxy_config(&self.tls)?;
        }
        Ok(self)
    }

    /// A handle for many targets, which then reuse each other's connections. At most `max_idle` are kept open.
    pub fn shared(mut self, max_idle: usize) -> Rc<Self> {
        self.reused.pool = Some(Pool::new(max_idle));
        Rc::new(self)
    }

    pub(super) fn pool(&self) -> Option<&Pool> {
        self.reused.pool.as_ref()
    }

    pub fn proxy_for(&self, url: &Url) -> Result<Option<&Url>> {
        if self.unix_socket.is_some() { Ok(None) } else { self.proxies.for_url(url) }
    }

    /// The `user:password` for a proxy.
    pub(super) fn login_for(&self, proxy: &Url) -> Option<Vec<u8>> {
        let typed = self.proxy_login.as_ref().map(|(user, password)| format!("{user}:{password}").into_bytes());
        typed.or_else(|| address::login(proxy))
    }

    /// What a connection for `url` goes to, for messages.
    fn peer(&self, url: &Url) -> String {
        match (&self.unix_socket, self.proxy_for(url)) {
            (Some(path), _) => path.display().to_string(),
            (_, Ok(Some(proxy))) => format!("the proxy {}", address::host_and_port(proxy)),
            _ => address::host_and_port(&connect_to::apply(&self.connect_to, url)),
        }
    }

    /// Opens a connection for requests to the origin of `url`. The connect timeout covers every step together.
    pub(super) async fn connect(
        &self,
        url: &Url,
        protocol: Protocol,
        lookup: Lookup,
        stages: &ConnectStages,
    ) -> FetchResult<Connection> {
        let opening = self.open(url, protocol, lookup, stages);
        let connection = match self.connect_timeout {
            Some(limit) => tokio::time::timeout(limit, opening).await.map_err(|_| {
                let timeout = OutcomeKind::Timeout(TimeoutKind::Connect).into();
                FetchError::Failed(Box::new(Outcome {
                    error: Some(self.peer(url)),
                    transient: Some("timeout"),
                    ..timeout
                }))
            })?,
            None => opening.await,
        }?;
        let _ = stages.connected.set(Instant::now());
        Ok(connection)
    }

    async fn open(
        &self,
        url: &Url,
        protocol: Protocol,
        lookup: Lookup,
        stages: &ConnectStages,
    ) -> FetchResult<Connection> {
        let (mut stream, route) = self.reach(url, lookup, stages).await?;
        let mut is_http2 = protocol == Protocol::Http2;
        if url.scheme() == "https" {
            let session = secure(stream, url, self.tls_for(protocol), &address::host_and_port(url)).await?;
            is_http2 |= session.get_ref().1.alpn_protocol() == Some(b"h2");
            stream = Box::new(session);
        }
        let opened =
            if is_http2 { Connection::http2(stream, route).await } else { Connection::http1(stream, route).await };
        opened.map_err(|error| fault::send_error(&error))
    }

    /// A stream to the server, or to a proxy that forwards plain requests to it.
    async fn reach(&self, url: &Url, lookup: Lookup, stages: &ConnectStages) -> FetchResult<(ByteStream, Route)> {
        let peer = self.peer(url);
        let cannot_connect = |error: &std::io::Error| Fault::Connect.error(format!("{peer}: {}", root_cause(error)));
        if let Some(path) = &self.unix_socket {
            let stream = connect_unix_socket(path).await.map_err(|error| cannot_connect(&error))?;
            return Ok((Box::new(stream), Route::default()));
        }
        let proxy = self.proxy_for(url)?;
        let server = connect_to::apply(&self.connect_to, url);
        // A proxy that forwards a request would connect to the URL's own host.
        let needs_tunnel = url.scheme() == "https" || *server != *url;
        let url = &*server;
        let unresolved = if proxy.is_some() { Fault::ProxyName } else { Fault::Name };
        let addresses = self.resolve(proxy.unwrap_or(url), lookup, unresolved, &peer).await?;
        let _ = stages.resolved.set(Instant::now());
        let tcp = self.dial(addresses).await.map_err(|error| cannot_connect(&error))?;
        let mut route = Route { peer: tcp.peer_addr().ok(), ..Route::default() };
        let mut stream: ByteStream = Box::new(tcp);
        let Some(proxy) = proxy else { return Ok((stream, route)) };

        if proxy.scheme().starts_with("socks") {
            let (host, login) = (self.socks_host(url, proxy, lookup).await?, self.socks_login(proxy));
            let port = url.port_or_known_default().unwrap_or_default();
            let opened = match proxy.scheme() {
                "socks4" | "socks4a" => socks::version4(&mut stream, host, port, login).await,
                _ => socks::version5(&mut stream, host, port, login).await,
            };
            return opened.map(|()| (stream, route)).map_err(|error| cannot_connect(&error));
        }
        if proxy.scheme() == "https" {
            let config = self.proxy_tls.clone().map_or_else(|| self.tls_for(Protocol::Http1), Arc::new);
            stream = Box::new(secure(stream, proxy, config, &peer).await?);
        }
        let authorization = self.login_for(proxy).map(|login| basic(&login));
        if needs_tunnel {
            stream = tunnel::open(stream, url, &peer, authorization, stages).await?;
            route.tunnel_status = stages.tunnel_status.get().copied();
        } else {
            (route.is_forwarded, route.proxy_authorization) = (true, authorization);
        }
        Ok((stream, route))
    }

    /// The addresses of the URL's host, of which there is at least one. A failure is reported as `fault` of `peer`.
    async fn resolve(&self, url: &Url, lookup: Lookup, fault: Fault, peer: &str) -> FetchResult<Vec<SocketAddr>> {
        let (host, port) = (address::host(url), url.port_or_known_default().unwrap_or_default());
        if let Ok(ip) = host.parse() {
            return Ok(vec![SocketAddr::new(ip, port)]);
        }
        let overridden = |host: &str| {
            self.host_overrides.iter().rfind(|entry| entry.port == port && entry.host.eq_ignore_ascii_case(host))
        };
        let known = overridden(host).or_else(|| overridden("*")).map(|entry| entry.addresses.clone()).or_else(|| {
            // RFC 6761 reserves these names, so the resolver need not be asked.
            address::is_within(host, "localhost").then(|| vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()])
        });
        let mut addresses = match known {
            Some(known) => known.into_iter().map(|ip| SocketAddr::new(ip, port)).collect(),
            None => self
                .look_up(host, port, lookup)
                .await?
                .map_err(|error| fault.error(format!("{peer}: {}", root_cause(&error))))?,
        };
        addresses.retain(|address| (self.family)(&address.ip()));
        if addresses.is_empty() {
            return Err(fault.error(format!("{peer}: it has no address of the family asked for")));
        }
        Ok(addresses)
    }

    async fn look_up(&self, host: &str, port: u16, lookup: Lookup) -> Result<std::io::Result<Vec<SocketAddr>>> {
        if let Some(recent) =
            self.pool().filter(|_| lookup == Lookup::Recent).and_then(|pool| pool.addresses(host, port))
        {
            return Ok(Ok(recent));
        }
        let found = dial::lookup((host.to_owned(), port)).await?;
        if let (Some(pool), Ok(addresses)) = (self.pool(), &found) {
            pool.remember_addresses(host, port, addresses);
        }
        Ok(found)
    }

    async fn dial(&self, addresses: Vec<SocketAddr>) -> std::io::Result<tokio::net::TcpStream> {
        // Even the last address is tried while half of the connect timeout is left.
        let share = self.connect_timeout.map(|limit| limit.div_f64(2.0 * addresses.len().max(1) as f64));
        let stagger = share.unwrap_or(MAX_STAGGER).clamp(MIN_STAGGER, MAX_STAGGER);
        let tcp = dial::tcp(addresses, stagger).await?;
        let keepalive = TcpKeepalive::new().with_time(KEEPALIVE_INTERVAL).with_interval(KEEPALIVE_INTERVAL);
        // The connection works without these options, so a system that lacks one is no failure.
        let _ =
            (tcp.set_nodelay(true), SockRef::from(&tcp).set_tcp_keepalive(&keepalive.with_retries(KEEPALIVE_PROBES)));
        Ok(tcp)
    }

    /// `socks4a` and `socks5h` leave the name to the proxy. The other two are given an address.
    async fn socks_host<'u>(&self, url: &'u Url, proxy: &Url, lookup: Lookup) -> FetchResult<socks::Host<'u>> {
        if let (Some(name), "socks4a" | "socks5h") = (url.domain(), proxy.scheme()) {
            return Ok(socks::Host::Name(name));
        }
        let addresses = self.resolve(url, lookup, Fault::Name, &address::host_and_port(url)).await?;
        // SOCKS4 cannot carry an IPv6 address.
        let usable = addresses.iter().find(|address| address.is_ipv4() || proxy.scheme() != "socks4");
        Ok(socks::Host::Address(usable.unwrap_or(&addresses[0]).ip()))
    }

    fn socks_login(&self, proxy: &Url) -> Option<socks::Login> {
        let decode = |text| percent_decode_str(text).collect();
        match &self.proxy_login {
            Some((user, password)) => Some((user.clone().into(), password.clone().into())),
            None if proxy.username().is_empty() => None,
            None => Some((decode(proxy.username()), decode(proxy.password().unwrap_or_default()))),
        }
    }

    fn tls_for(&self, protocol: Protocol) -> Arc<ClientConfig> {
        let config = self.reused.tls[protocol as usize].get_or_init(|| {
            let mut config = self.tls.clone();
            config.alpn_protocols = match protocol {
                Protocol::Negotiated => vec![b"h2".into(), b"http/1.1".into()],
                Protocol::Http1 => vec![b"http/1.1".into()],
                Protocol::Http2 => vec![b"h2".into()],
            };
            Arc::new(config)
        });
        Arc::clone(config)
    }
}

/// Does the TLS handshake with the URL's host, which messages call `peer`.
async fn secure(
    stream: ByteStream,
    url: &Url,
    config: Arc<ClientConfig>,
    peer: &str,
) -> FetchResult<tokio_rustls::client::TlsStream<ByteStream>> {
    let name = ServerName::try_from(address::host(url).to_owned())
        .map_err(|_| Fault::Handshake.error(format!("{peer}: no certificate can have that name")))?;
    TlsConnector::from(config).connect(name, stream).await.map_err(|error| fault::handshake_error(&error, peer))
}
