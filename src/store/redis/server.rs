//! Reaching a Redis server, within a time limit and without ever showing its password.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use redis::aio::MultiplexedConnection;
use redis::{
    AsyncConnectionConfig, ConnectionAddr, ConnectionInfo, FromRedisValue, IntoConnectionInfo, Pipeline, RedisResult,
};

/// For one call, with any connecting that it needs.
const CALL_TIMEOUT: Duration = Duration::from_secs(3);

const FORMS: &str = "expected redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://... or redis+unix:///PATH, \
    with special characters of the password percent-encoded";

#[derive(Clone)]
pub struct Server(ConnectionInfo);

impl Server {
    pub fn parse(url: &str) -> Result<Self> {
        let info = url.into_connection_info().map_err(|_| anyhow!(FORMS))?;
        // A stray `#` or `?` makes part of a password read as the address, which messages show.
        let misread = url.contains('@') && url.rsplit_once('@').is_some_and(|(before, _)| before.contains(['#', '?']));
        ensure!(!misread || matches!(info.addr(), ConnectionAddr::Unix(_)), FORMS);
        ensure!(
            !matches!(info.addr(), ConnectionAddr::TcpTls { insecure: true, .. }),
            "#insecure is not supported; name the server's certificate authority in SSL_CERT_FILE"
        );
        let settings = info.redis_settings().clone().set_skip_set_lib_name();
        let tcp = info.tcp_settings().clone().set_nodelay(true);
        Ok(Self(info.set_redis_settings(settings).set_tcp_settings(tcp)))
    }

    async fn connect(&self) -> RedisResult<MultiplexedConnection> {
        if matches!(self.0.addr(), ConnectionAddr::TcpTls { .. }) {
            // An error means that it is installed already.
            #[allow(deprecated, reason = "ring starts several times faster than the alternative")]
            let _ = rustls::crypto::ring::default_provider().install_default();
        }
        let untimed = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
        redis::Client::open(self.0.clone())?.get_multiplexed_async_connection_with_config(&untimed).await
    }

    fn failure(&self, cause: impl fmt::Display) -> anyhow::Error {
        let mut cause = cause.to_string();
        // A server's error may quote the command that it refuses.
        if let Some(password) = self.0.redis_settings().password().filter(|password| !password.is_empty()) {
            cause = cause.replace(password, "***");
        }
        anyhow!("cannot use the state in {self}: {}", cause.replace(char::is_control, " "))
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Redis at {}", self.0.addr())
    }
}

fn explain(error: redis::RedisError) -> String {
    let whole = error.to_string();
    let errors = error.into_server_errors();
    let Some((_, first)) = errors.as_deref().and_then(<[_]>::first) else { return whole };
    match (first.code(), first.details().unwrap_or_default()) {
        (code, details) if code == "NOAUTH" || details.contains("unauthenticated") => {
            "it needs a password; write redis://:PASSWORD@HOST, or redis+unix:///PATH?pass=PASSWORD".into()
        }
        (code, details) => format!("{code} {details}"),
    }
}

/// A connection that is made when first needed, and made again after a failure.
pub struct Connection {
    server: Server,
    open: Option<MultiplexedConnection>,
}

impl Connection {
    pub fn to(server: &Server) -> Self {
        Self { server: server.clone(), open: None }
    }

    /// `commands` must be safe to send twice, and give one reply. They may block on the server for `block`.
    pub async fn call<T: FromRedisValue>(&mut self, commands: &Pipeline, block: Duration) -> Result<T> {
        self.call_all(commands, block).await.map(|(reply,)| reply)
    }

    /// As `call`, for any number of replies.
    pub async fn call_all<T: FromRedisValue>(&mut self, commands: &Pipeline, block: Duration) -> Result<T> {
        // If this future is dropped, the next call must not queue behind a command that is still blocked.
        let mut open = if block.is_zero() { self.open.clone() } else { self.open.take() };
        let reply = tokio::time::timeout(block + CALL_TIMEOUT, self.send(&mut open, commands)).await;
        self.open = open.filter(|_| matches!(reply, Ok(Ok(_))));
        match reply {
            Ok(Ok(replies)) => Ok(replies),
            Ok(Err(error)) => Err(self.server.failure(explain(error))),
            Err(_) => Err(self.server.failure(format_args!("no reply within {}s", CALL_TIMEOUT.as_secs()))),
        }
    }

    async fn send<T: FromRedisValue>(
        &self,
        open: &mut Option<MultiplexedConnection>,
        commands: &Pipeline,
    ) -> RedisResult<T> {
        // An old connection fails if the server has restarted or failed over, or has closed it as idle.
        if let Some(connection) = open
            && let Ok(reply) = commands.query_async(connection).await
        {
            return Ok(reply);
        }
        commands.query_async(open.insert(self.server.connect().await?)).await
    }
}
