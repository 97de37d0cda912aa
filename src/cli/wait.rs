//! The flags that only `wait` has.

use std::ffi::OsString;

use super::flag::{Flag, Group};
use super::http::{connection, headers};
use super::settings::Settings;
use super::wait_target::{self, WaitTarget};

/// The positional argument.
pub const TARGET: &str = "TARGET";

/// `--cmd` is not repeatable, because ending a script that timed out also ends any script that has started since.
pub const CMD: Flag<OsString> =
    Flag::script("cmd", "Also wait until SCRIPT succeeds; its output is shown only if it never does").typed_only();
pub const PID: Flag<u32> =
    Flag::new("pid", "PID", process_id, "Fail at once if this process ends during the wait").repeatable().typed_only();
/// A profile's headers are meant for `dobara http`, and may hold credentials for another server.
pub const HEADER: Flag<Vec<u8>> = headers::HEADER.typed_only();

pub const TLS: Group =
    Group { heading: "TLS", flags: &[&connection::INSECURE, &connection::PROXY_INSECURE, &connection::CACERT] };

/// A target that cannot be parsed counts, so that the error about the target is the one reported.
fn has_target(settings: &Settings, is_wanted: fn(&WaitTarget) -> bool) -> bool {
    settings.words(TARGET).iter().any(|word| wait_target::parse(word).map_or(true, |target| is_wanted(&target)))
}

pub fn has_http_target(settings: &Settings) -> bool {
    has_target(settings, |target| matches!(target, WaitTarget::Http(_)))
}

pub fn may_use_tls(settings: &Settings) -> bool {
    has_http_target(settings)
        || has_target(settings, |target| matches!(target, WaitTarget::Other(check) if check.uses_tls()))
}

fn process_id(text: &str) -> Result<u32, String> {
    let pid = text.trim().parse().ok().filter(|pid| (1..=i32::MAX.cast_unsigned()).contains(pid));
    pid.ok_or_else(|| "write the id of one process, such as $! after starting it with &".into())
}
