//! Flags that send the end of a run's output elsewhere: to a monitor, or to the log.

use url::Url;

use super::flag::{Flag, Group};
use crate::http::address;

pub const PING: Flag<Url> = Flag::new(
    "ping",
    "URL",
    ping_url,
    "Report the start, the exit status and the end of the output to a monitor such as healthchecks.io",
)
.secret()
.details(
    "It sends /start, and then the status before any fallback, with up to 10,000 bytes of the masked log. A \
     rejected run sends /log, and a skipped one nothing. A ping that fails is tried three times, which adds at \
     most 7 seconds. Pings use the environment's proxy and certificates, and follow no redirect.",
);
pub const LOG_TAIL: Flag<usize> = Flag::new(
    "log-tail",
    "N",
    |text| super::values::whole_number(text).map(|lines| lines.try_into().unwrap_or(usize::MAX)),
    "Log the last N lines of a failed attempt's output, with secrets masked",
)
.env()
.off_when(|lines| *lines == 0)
.details("The lines are the field output_tail, without colour codes, and cut to their last 8 KiB.");

pub const GROUP: Group = Group { heading: "Monitoring", flags: &[&PING, &LOG_TAIL] };

/// The scheme is required, or a bare key would be looked up as a host, and a URL would go out unencrypted.
fn ping_url(text: &str) -> Result<Url, String> {
    if !text.contains("://") {
        return Err("write the check's whole URL, like https://hc-ping.com/UUID".into());
    }
    address::parse(text.trim())
}
