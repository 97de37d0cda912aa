//! Connects to a Redis server, within a time limit and without ever showing its password.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, ConnectionAddr, ConnectionInfo, FromRedisValue, IntoConnectionInfo, Pipeline};
use rustls::pki_types::ServerName;
use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::tls::{self, TlsOptions};

/// The time limit for one call, including the time to connect.
const CALL_TIMEOUT: Duration = Duration::from_secs(3);
/// A NAT may forget an idle connection without telling either end, so a connection idle for longer is dropped.
const MAX_IDLE: Duration = Duration::from_secs(10);
/// The least time that a used connection has to reply before a new one is tried. The limit leaves room for the new
/// connection within the grace that the last write of an interrupted run has.
const REUSE_TIMEOUT: Duration = Duration::from_millis(200);
/// Keeps a NAT from forgetting a connection on which a command is blocked.
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new().with_time(Duration::from_secs(10));

const FORMS: &str = "expected redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://... or redis+unix:///PATH, \
    with special characters of the password percent-encoded";

#[derive(Clone)]
pub struct RedisServer {
    info: ConnectionInfo,
    uses_tls: bool,
}

impl RedisServer {
    pub fn parse(url: &str) -> Result<Self> {
        let scheme = url.split(':').next().unwrap_or_default();
        ensure!(
            crate::platform::HAS_UNIX_SOCKETS || !scheme.ends_with("unix"),
            "{scheme}:// is not available on Windows; use redis://HOST:PORT"
        );
        // The redis crate is given a plain address, since the handshake is made here.
        let is_tls = |scheme: &str| ["rediss", "valkeys"].contains(&&*scheme.to_lowercase());
        let secure = url.split_once("://").filter(|(scheme, _)| is_tls(scheme));
        let plain = secure.map_or_else(|| url.to_owned(), |(_, rest)| format!("redis://{rest}"));
        let info = plain.into_connection_info().map_err(|_| anyhow!(FORMS))?;
        // A stray `#` or `?` makes part of a password read as the address, which messages show.
        let misread = url.rsplit_once('@').is_some_and(|(before, _)| before.contains(['#', '?']));
        ensure!(!misread || matches!(info.addr(), ConnectionAddr::Unix(_)), FORMS);
        ensure!(
            secure.is_none() || !url.ends_with("#insecure"),
            "#insecure is not supported; name the server's certificate authority in SSL_CERT_FILE"
        );
        let settings = info.redis_settings().clone().set_skip_set_lib_name();
        let tcp = info.tcp_settings().clone().set_nodelay(true).set_keepalive(KEEPALIVE);
        Ok(Self { info: info.set_redis_settings(settings).set_tcp_settings(tcp), uses_tls: secure.is_some() })
    }

    async fn connect(&self) -> Result<OpenConnection> {
        let (began, mut driver) = (Instant::now(), JoinSet::new());
        let untimed = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        let connection = match self.info.addr() {
            ConnectionAddr::Tcp(host, port) if self.uses_tls => {
                let connector = TlsConnector::from(Arc::new(TlsOptions::default().config(true)?));
                let tcp = TcpStream::connect((host.as_str(), *port)).await?;
                tcp.set_nodelay(true)?;
                SockRef::from(&tcp).set_tcp_keepalive(&KEEPALIVE)?;
                let stream = connector.connect(ServerName::try_from(host.clone())?, tcp).await?;
                let (connection, drive) =
                    MultiplexedConnection::new_with_config(self.info.redis_settings(), stream, untimed).await?;
                driver.spawn(drive);
                connection
            }
            _ => redis::Client::open(self.info.clone())?.get_multiplexed_async_connection_with_config(&untimed).await?,
        };
        let reply_timeout = REUSE_TIMEOUT.max(2 * began.elapsed());
        Ok(OpenConnection { connection, reply_timeout, last_used: Instant::now(), _driver: Arc::new(driver) })
    }

    fn failure(&self, cause: impl fmt::Display) -> anyhow::Error {
        let mut cause = cause.to_string();
        // A server's error may quote the command that it refuses.
        if let Some(password) = self.info.redis_settings().password().filter(|password| !password.is_empty()) {
            cause = cause.replace(password, "***");
        }
        anyhow!("cannot use the state in {self}: {}", cause.replace(char::is_control, " "))
    }
}

impl fmt::Display for RedisServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redis at {}", self.info.addr())
    }
}

fn explain(error: anyhow::Error) -> String {
    if let Some(cause) = error.downcast_ref::<std::io::Error>().and_then(|error| error.get_ref()?.downcast_ref()) {
        return tls::explain_for_redis(cause);
    }
    let whole = if error.is::<redis::RedisError>() { error.to_string() } else { format!("{error:#}") };
    let errors = error.downcast().ok().and_then(redis::RedisError::into_server_errors);
    let Some((_, first)) = errors.as_deref().and_then(<[_]>::first) else { return whole };
    match (first.code(), first.details().unwrap_or_default()) {
        (code, details) if code == "NOAUTH" || details.contains("unauthenticated") => {
            "it needs a password; write redis://:PASSWORD@HOST, or redis+unix:///PATH?pass=PASSWORD".into()
        }
        (code, details) => format!("{code} {details}"),
    }
}

#[derive(Clone)]
struct OpenConnection {
    connection: MultiplexedConnection,
    /// How long to wait for a reply before trying a new connection. A distant server gets longer.
    reply_timeout: Duration,
    last_used: Instant,
    /// The task that moves the bytes of a TLS connection. Dropping the set ends the task.
    _driver: Arc<JoinSet<()>>,
}

/// A connection that is made when first needed, and made again after a failure.
pub struct RedisConnection {
    server: RedisServer,
    open: Option<OpenConnection>,
}

impl RedisConnection {
    pub fn to(server: &RedisServer) -> Self {
        Self { server: server.clone(), open: None }
    }

    /// `commands` must be safe to send twice, and give one reply. The commands may block on the server for `block`.
    pub async fn call<T: FromRedisValue>(&mut self, commands: &Pipeline, block: Duration) -> Result<T> {
        self.call_all(commands, block).await.map(|(reply,)| reply)
    }

    /// As `call`, for any number of replies.
    pub async fn call_all<T: FromRedisValue>(&mut self, commands: &Pipeline, block: Duration) -> Result<T> {
        // If this future is dropped, the next call must not queue behind a command that is still blocked.
        let mut open = if block.is_zero() { self.open.clone() } else { self.open.take() };
        let reply = timeout(block + CALL_TIMEOUT, self.send(&mut open, commands, block)).await;
        self.open = open
            .filter(|_| matches!(reply, Ok(Ok(_))))
            .map(|open| OpenConnection { last_used: Instant::now(), ..open });
        match reply {
            Ok(Ok(replies)) => Ok(replies),
            Ok(Err(error)) => Err(self.server.failure(explain(error))),
            Err(_) => Err(self.server.failure(format_args!("no reply within {}s", CALL_TIMEOUT.as_secs()))),
        }
    }

    async fn send<T: FromRedisValue>(
        &self,
        open: &mut Option<OpenConnection>,
        commands: &Pipeline,
        block: Duration,
    ) -> Result<T> {
        // A used connection fails if the server has restarted or closed it, and is silent if a NAT has forgotten it.
        if let Some(used) = open.as_mut().filter(|used| used.last_used.elapsed() < MAX_IDLE)
            && let Ok(Ok(reply)) = timeout(block + used.reply_timeout, commands.query_async(&mut used.connection)).await
        {
            return Ok(reply);
        }
        Ok(commands.query_async(&mut open.insert(self.server.connect().await?).connection).await?)
    }
}
