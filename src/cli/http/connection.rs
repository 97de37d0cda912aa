//! Flags for how the server is reached: TLS, proxies, names and protocols.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use http::header::HOST;

use super::{path, text};
use crate::cli::flag::{Flag, Group};
use crate::cli::settings::Settings;
use crate::cli::values::timeout;
use crate::target::http::address;
use crate::target::http::proxy::Proxies;
use crate::target::http::request::Request;
use crate::target::http::transport::{CONNECT_TIMEOUT, Pin, Protocol, Transport};
use crate::tls::Tls;

const CONNECT_WITHIN: Flag<Option<Duration>> =
    Flag::new("connect-timeout", "DUR", timeout, "Time limit for each connection, with DNS and TLS [default: 30s]")
        .curl_style()
        .env();
pub const INSECURE: Flag<bool> = Flag::switch("insecure", "Accept any certificate").short('k');
pub const CACERT: Flag<PathBuf> = path("cacert", "FILE", "Trust only the roots in this PEM file");
const CAPATH: Flag<PathBuf> = path("capath", "DIR", "Trust only the roots in this directory");
const CERT: Flag<PathBuf> = path("cert", "FILE", "The client's certificate, in PEM").short('E');
const KEY: Flag<PathBuf> = path("key", "FILE", "The client's private key, in PEM [default: in the --cert file]");
const TLS12: Flag<bool> = Flag::switch("tlsv1.2", "TLS 1.2 or later, as is always so");
const TLS13: Flag<bool> = Flag::switch("tlsv1.3", "TLS 1.3 only");
const PROXY: Flag<String> =
    text("proxy", "URL", "An HTTP or SOCKS proxy, or '' for none [default: from http_proxy and its kin]")
        .short('x')
        .secret();
const PROXY_USER: Flag<(String, String)> = Flag::new(
    "proxy-user",
    "USER:PASSWORD",
    |text| {
        text.split_once(':').map(|(user, password)| (user.into(), password.into())).ok_or("write USER:PASSWORD".into())
    },
    "The proxy's login",
)
.short('U')
.curl_style()
.secret();
const NOPROXY: Flag<String> =
    text("noproxy", "HOSTS", "Hosts and networks that need no proxy, or * [default: no_proxy]");
const RESOLVE: Flag<Pin> =
    Flag::new("resolve", "HOST:PORT:ADDRESS", pin, "Use this address for a host and port").curl_style().repeatable();
const IPV4: Flag<bool> = Flag::switch("ipv4", "Resolve names to IPv4 addresses only").short('4');
const IPV6: Flag<bool> = Flag::switch("ipv6", "Resolve names to IPv6 addresses only").short('6');
const UNIX_SOCKET: Flag<PathBuf> = path("unix-socket", "PATH", "Connect through this Unix socket");
const HTTP1: Flag<bool> = Flag::switch("http1.1", "Speak HTTP/1.1 only");
const HTTP2: Flag<bool> = Flag::switch("http2", "Speak HTTP/2 where TLS offers it, as by default");
const HTTP2_ONLY: Flag<bool> = Flag::switch("http2-prior-knowledge", "Speak HTTP/2 only, even without TLS");

pub const GROUP: Group = Group {
    heading: "Connection",
    flags: &[
        &CONNECT_WITHIN,
        &INSECURE,
        &CACERT,
        &CAPATH,
        &CERT,
        &KEY,
        &TLS12,
        &TLS13,
        &PROXY,
        &PROXY_USER,
        &NOPROXY,
        &RESOLVE,
        &IPV4,
        &IPV6,
        &UNIX_SOCKET,
        &HTTP1,
        &HTTP2,
        &HTTP2_ONLY,
    ],
};

pub fn resolve(settings: &Settings, request: &Request) -> Result<Transport> {
    settings.exclusive(&IPV4, &IPV6)?;
    settings.exclusive(&HTTP1, &HTTP2)?;
    settings.exclusive(&HTTP1, &HTTP2_ONLY)?;
    if settings.get(&PROXY)?.is_some_and(|proxy| !proxy.is_empty()) {
        settings.exclusive(&UNIX_SOCKET, &PROXY)?;
    }
    let urls = || std::iter::once(&request.url).chain(&request.mirrors);
    // In HTTP/2 the URL's host would be sent as well, and servers refuse two.
    let names_own_host = request.headers.contains_key(HOST) && !settings.is_on(&HTTP2)?;
    let transport = Transport {
        tls: tls(settings)?.config(urls().any(|url| url.scheme() == "https"))?,
        protocol: match (settings.is_on(&HTTP2_ONLY)?, settings.is_on(&HTTP1)? || names_own_host) {
            (true, _) => Protocol::Http2,
            (_, true) => Protocol::Http1,
            _ => Protocol::Negotiated,
        },
        proxies: Proxies::new(settings.get(&PROXY)?.as_deref(), settings.get(&NOPROXY)?),
        proxy_login: settings.get(&PROXY_USER)?,
        pins: settings.all(&RESOLVE)?,
        family: match (settings.is_on(&IPV4)?, settings.is_on(&IPV6)?) {
            (true, _) => IpAddr::is_ipv4,
            (_, true) => IpAddr::is_ipv6,
            _ => |_| true,
        },
        unix_socket: settings.get(&UNIX_SOCKET)?,
        connect_timeout: settings.get(&CONNECT_WITHIN)?.unwrap_or(Some(CONNECT_TIMEOUT)),
    };
    if transport.proxies.is_empty() {
        settings.forbid(&PROXY_USER, "needs a proxy; add -x URL")?;
    }
    for url in urls() {
        // An address in a URL never reaches the resolver, which is what heeds these flags.
        let Ok(ip) = address::host(transport.proxy_for(url)?.unwrap_or(url)).parse::<IpAddr>() else { continue };
        settings.forbid(if ip.is_ipv4() { &IPV6 } else { &IPV4 }, &format!("contradicts the address {ip}"))?;
        if transport.pins.iter().any(|pin| pin.host.parse() == Ok(ip)) {
            bail!("--resolve stands in for names only; put the address itself in the URL");
        }
    }
    Ok(transport)
}

pub fn tls(settings: &Settings) -> Result<Tls> {
    let certificate = settings.get(&CERT)?;
    if certificate.is_none() {
        settings.forbid(&KEY, "needs --cert")?;
    }
    let key = settings.get(&KEY)?;
    Ok(Tls {
        insecure: settings.is_on(&INSECURE)?,
        ca_file: settings.get(&CACERT)?,
        ca_directory: settings.get(&CAPATH)?,
        identity: certificate.map(|certificate| (certificate.clone(), key.unwrap_or(certificate))),
        only_tls13: settings.is_on(&TLS13)?,
    })
}

fn pin(text: &str) -> Result<Pin, String> {
    let parse = || {
        let (host, rest) = text.trim_start_matches('+').split_once(':')?;
        let (port, addresses) = rest.split_once(':')?;
        let addresses = addresses.split(',').map(|address| address.trim_matches(['[', ']']).parse().ok());
        Some(Pin { host: host.into(), port: port.parse().ok()?, addresses: addresses.collect::<Option<_>>()? })
    };
    parse().ok_or_else(|| "write it like example.com:443:127.0.0.1".into())
}
