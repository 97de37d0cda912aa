//! Checks what curl or wget is asked to fetch.

use super::options::Scan;

/// With other schemes, a plain URL can send mail or a command.
const SCHEMES: [&str; 4] = ["http", "https", "ftp", "ftps"];
const HEALTH_PATHS: &str =
    "health healthz healthy healthcheck _health live livez liveness alive ready readyz readiness ping status up";

pub fn check(scan: &Scan) -> Result<(), String> {
    let urls: Vec<&str> = scan.operands.iter().copied().chain(scan.values_of("--url")).collect();
    if urls.is_empty() {
        return Err("It names no URL.".into());
    }
    let keeps_nothing = scan.values_of("-I --head --spider").next().is_some()
        || scan.values_of("-o --output -O --output-document").any(|file| file == "/dev/null");
    for url in urls {
        let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
        if !SCHEMES.iter().any(|known| known.eq_ignore_ascii_case(scheme)) {
            return Err("Only a download over HTTP or FTP is known to be safe to repeat.".into());
        }
        let rest = rest.split(['?', '#']).next().unwrap_or(rest);
        let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
        let last = path.trim_end_matches('/').rsplit('/').next().unwrap_or(path);
        // A script that polls its own server expects failures, and retrying them would spend the job's budget.
        if is_this_machine(authority) && (keeps_nothing || HEALTH_PATHS.split(' ').any(|it| it == last)) {
            return Err("It checks whether a server on this machine is up, so a failure is its answer.".into());
        }
    }
    Ok(())
}

fn is_this_machine(authority: &str) -> bool {
    let address = authority.rsplit('@').next().unwrap_or(authority);
    let host = address.split(':').next().unwrap_or(address);
    address.starts_with("[::1]")
        || host.eq_ignore_ascii_case("localhost")
        || host.parse().is_ok_and(|ip: std::net::Ipv4Addr| ip.is_loopback() || ip.is_unspecified())
}
