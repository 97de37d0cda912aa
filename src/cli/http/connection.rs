//! Flags for how the server is reached: TLS, proxies, names and protocols.

use std::net::IpAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use http::header::HOST;
use url::Url;

use super::{output, path, text};
use crate::cli::flag::{Flag, Group};
use crate::cli::settings::Settings;
use crate::http::address;
use crate::http::request::Request;
use crate::http::transport::connect_to::{self, ConnectTo};
use crate::http::transport::proxy::Proxies;
use crate::http::transport::throttle::Throttle;
use crate::http::transport::{HostOverride, Protocol, Reused, Transport};
use crate::tls::TlsOptions;

const CONNECT_TIMEOUT: Flag<Option<Duration>> =
    Flag::timeout("connect-timeout", "Time limit for each connection, with DNS and TLS")
        .curl_style()
        .env()
        .default("30s");
pub const INSECURE: Flag<bool> = Flag::switch("insecure", "Accept any certificate from a server").short('k');
pub const PROXY_INSECURE: Flag<bool> = Flag::switch("proxy-insecure", "Accept any certificate from an HTTPS proxy");
pub const CACERT: Flag<PathBuf> = path("cacert", "FILE", "Trust only the CA certificates in this PEM file");
pub const CAPATH: Flag<PathBuf> = path("capath", "DIR", "Trust only the CA certificates in this directory")
    .details("Only files with hashed names are read, so run 'openssl rehash DIR'.");
pub const CERT: Flag<PathBuf> = path("cert", "FILE", "The client's certificate, in PEM").short('E').details(
    "--key names its key, which must have no password. Like --cacert and --capath, it also applies to an HTTPS \
     proxy.",
);
const TLS12: Flag<bool> = Flag::switch("tlsv1.2", "Require TLS 1.2 or later, which dobara always does");
const TLS13: Flag<bool> = Flag::switch("tlsv1.3", "TLS 1.3 only");
pub const PROXY: Flag<String> =
    text("proxy", "URL", "An HTTP or SOCKS proxy, or '' for none [default: from http_proxy, https_proxy or all_proxy]")
        .short('x')
        .secret()
        .off_when(String::is_empty);
pub const PROXY_USER: Flag<(String, String)> = Flag::new(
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
pub const NOPROXY: Flag<String> =
    text("noproxy", "HOSTS", "Hosts and networks that need no proxy, or * [default: no_proxy]");
pub const RESOLVE: Flag<HostOverride> =
    Flag::new("resolve", "HOST:PORT:ADDRESS", host_override, "Use this address for a host and port")
        .curl_style()
        .repeatable();
pub const CONNECT_TO: Flag<ConnectTo> = Flag::new(
    "connect-to",
    "HOST:PORT:HOST2:PORT2",
    ConnectTo::parse,
    "Connect to another host and port in place of these",
)
.curl_style()
.repeatable();
const LIMIT_RATE: Flag<u64> =
    Flag::new("limit-rate", "BYTES", speed, "Send and receive at most this much a second, such as 200k or 1.5M")
        .curl_style()
        .off_when(|speed| *speed == 0)
        .details("The limit is for all the transfers of the process together, and its waits count toward --timeout.");
pub const IPV4: Flag<bool> = Flag::switch("ipv4", "Resolve names to IPv4 addresses only").short('4');
pub const IPV6: Flag<bool> = Flag::switch("ipv6", "Resolve names to IPv6 addresses only").short('6');
pub const UNIX_SOCKET: Flag<PathBuf> = path("unix-socket", "PATH", "Connect through this Unix socket");
pub const HTTP1: Flag<bool> = Flag::switch("http1.1", "Speak HTTP/1.1 only");
pub const HTTP2: Flag<bool> = Flag::switch("http2", "Speak HTTP/2 where TLS offers it, as by default");
pub const HTTP2_ONLY: Flag<bool> = Flag::switch("http2-prior-knowledge", "Speak HTTP/2 only, even without TLS");

pub const GROUP: Group = Group {
    heading: "Connection",
    flags: &[
        &CONNECT_TIMEOUT,
        &INSECURE,
        &CACERT,
        &CAPATH,
        &CERT,
        &TLS12,
        &TLS13,
        &PROXY,
        &PROXY_USER,
        &PROXY_INSECURE,
        &NOPROXY,
        &RESOLVE,
        &CONNECT_TO,
        &LIMIT_RATE,
        &IPV4,
        &IPV6,
        &UNIX_SOCKET,
        &HTTP1,
        &HTTP2,
        &HTTP2_ONLY,
    ],
};

pub fn proxies(settings: &Settings) -> Proxies {
    Proxies::new(settings.get(&PROXY).as_deref(), settings.get(&NOPROXY))
}

/// The addresses that are connected to as written.
/// Such an address skips the resolver, which heeds `-4` and `--resolve`.
pub fn literal_addresses(settings: &Settings, urls: &[Url]) -> Result<Vec<IpAddr>> {
    let (proxies, mut addresses) = (proxies(settings), Vec::new());
    for url in urls {
        let proxy = if settings.has(&UNIX_SOCKET) { None } else { proxies.for_url(url)? };
        let server = connect_to::apply(&settings.all(&CONNECT_TO), url);
        addresses.extend(address::host(proxy.unwrap_or(&server)).parse::<IpAddr>());
    }
    Ok(addresses)
}

pub fn resolve(settings: &Settings, urls: &[Url]) -> Result<Transport> {
    let limit = || settings.get(&LIMIT_RATE).filter(|speed| *speed > 0).map(Throttle::new);
    let tls = tls(settings)?;
    let transport = Transport {
        tls: tls.config(urls.iter().any(|url| url.scheme() == "https"))?,
        proxy_tls: None,
        protocol: match (settings.is_on(&HTTP2_ONLY), settings.is_on(&HTTP1)) {
            (true, _) => Protocol::Http2,
            (_, true) => Protocol::Http1,
            _ => Protocol::Negotiated,
        },
        proxies: proxies(settings),
        proxy_login: settings.get(&PROXY_USER),
        host_overrides: settings.all(&RESOLVE),
        connect_to: settings.all(&CONNECT_TO),
        family: match (settings.is_on(&IPV4), settings.is_on(&IPV6)) {
            (true, _) => IpAddr::is_ipv4,
            (_, true) => IpAddr::is_ipv6,
            _ => |_| true,
        },
        unix_socket: settings.get(&UNIX_SOCKET),
        connect_timeout: settings.value(&CONNECT_TIMEOUT)?,
        download_limit: limit(),
        upload_limit: limit(),
        reused: Reused::default(),
    };
    for ip in literal_addresses(settings, urls)? {
        if transport.host_overrides.iter().any(|entry| entry.host.parse() == Ok(ip)) {
            bail!("--resolve stands in for names only; put the address itself in the URL");
        }
    }
    transport.checking_proxies(&tls)
}

/// In HTTP/2 the URL's host would be sent beside a `Host` header, and servers refuse two hosts.
pub fn allow_for_host_header(settings: &Settings, request: &Request, transport: &mut Transport) {
    if request.headers.contains_key(HOST) && !settings.is_on(&HTTP2) && !settings.is_on(&HTTP2_ONLY) {
        transport.protocol = Protocol::Http1;
    }
}

pub fn tls(settings: &Settings) -> Result<TlsOptions> {
    let certificate = settings.get(&CERT);
    let key = crate::cli::records::key_file(settings);
    Ok(TlsOptions {
        insecure: settings.is_on(&INSECURE),
        proxy_insecure: settings.is_on(&PROXY_INSECURE),
        ca_file: settings.get(&CACERT),
        ca_directory: settings.get(&CAPATH),
        identity: certificate.map(|certificate| (certificate.clone(), key.unwrap_or(certificate))),
        only_tls13: settings.is_on(&TLS13),
    })
}

fn speed(text: &str) -> Result<u64, String> {
    let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(text.len()));
    let parsed = number.parse::<f64>().ok().zip(output::size(&format!("1{unit}")).ok());
    let (number, unit) = parsed.ok_or("write bytes a second like 4096, 200k or 1.5M")?;
    Ok((number * unit as f64).ceil() as u64)
}

fn host_override(text: &str) -> Result<HostOverride, String> {
    let parse = || {
        let (host, rest) = text.trim_start_matches('+').split_once(':')?;
        let (port, addresses) = rest.split_once(':')?;
        let addresses = addresses.split(',').map(|address| address.trim_matches(['[', ']']).parse().ok());
        Some(HostOverride { host: host.into(), port: port.parse().ok()?, addresses: addresses.collect::<Option<_>>()? })
    };
    parse().ok_or_else(|| "write it like example.com:443:127.0.0.1".into())
}
