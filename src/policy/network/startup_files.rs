//! The files from which curl and wget take further options, which can turn a download into a POST.

use super::options::Options;
use super::table;

/// The commands of a wgetrc that change nothing about a second attempt. wget ignores case, `_` and `-` in them.
const WGET_COMMANDS: &str = "passiveftp tries timeout connecttimeout readtimeout dnstimeout wait waitretry useproxy
    httpproxy httpsproxy ftpproxy noproxy proxyuser proxypassword user password httpuser httppassword header useragent
    checkcertificate cacertificate cadirectory certificate privatekey secureprotocol quiet verbose progress showprogress
    dotstyle limitrate inet4only inet6only preferfamily hsts hstsfile iri localencoding robots netrc";

/// The variables that serve only to name such a file.
pub const VARIABLES: [&str; 3] = ["CURL_HOME", "WGETRC", "SYSTEM_WGETRC"];

/// Where a program looks: each place is a variable, or none, and a path that follows the variable's value.
pub fn places(program: &str) -> &'static [(Option<&'static str>, &'static str)] {
    match program {
        "curl" => &[
            (Some("CURL_HOME"), "/.curlrc"),
            (Some("XDG_CONFIG_HOME"), "/curlrc"),
            (Some("XDG_CONFIG_HOME"), "/.curlrc"),
            (Some("HOME"), "/.curlrc"),
            (Some("HOME"), "/.config/curlrc"),
        ],
        "wget" => {
            &[(Some("WGETRC"), ""), (Some("HOME"), "/.wgetrc"), (Some("SYSTEM_WGETRC"), ""), (None, "/etc/wgetrc")]
        }
        _ => &[],
    }
}

/// Whether every setting in a file from `places` is known to be harmless.
pub fn is_harmless(program: &str, text: &str) -> bool {
    let mut lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.all(|line| {
        let is_separator = |it: char| it.is_whitespace() || it == '=' || it == ':';
        let (name, value) = line.split_once(is_separator).unwrap_or((line, ""));
        if program == "wget" {
            let name = name.replace(['_', '-'], "");
            return WGET_COMMANDS.split_ascii_whitespace().any(|known| known.eq_ignore_ascii_case(&name));
        }
        let name = if name.starts_with('-') { name.into() } else { format!("--{name}") };
        let harmless = table::program(program).iter().map(|program| program.options).collect();
        let value = value.trim_start_matches(is_separator).trim_matches('"');
        let scan = Options { harmless, harmful: &[] }.scan(&[&name, value]);
        scan.objection.is_none() && scan.values_of("--url").next().is_none()
    })
}

#[cfg(test)]
mod tests {
    use super::is_harmless;

    #[test]
    fn only_known_settings_are_harmless() {
        assert!(is_harmless("curl", "# ours\r\n-sS\nlocation\nproxy = \"http://p:1\"\n--max-time 5\nrequest: GET\n"));
        assert!(is_harmless("wget", "passive_ftp = on\nHTTPS-Proxy=http://p:1\n"));
        for text in ["silent\ndata = a", "-X POST", "request=\"PUT\"", "retry 3", "url = smtp://h"] {
            assert!(!is_harmless("curl", text), "{text}");
        }
        for text in ["post_data = a", "noclobber=on", "timestamping = on"] {
            assert!(!is_harmless("wget", text), "{text}");
        }
    }
}
