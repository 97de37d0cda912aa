//! The flags that curl has and dobara lacks, so that each is refused by name and not taken for a typing mistake.

const SHORTS: &str = "0123:BKMPQVYZalpy";
const FAMILIES: &str = "ftp- proxy- socks mail- tls ssl doh- dns- trace parallel sasl- tftp- expand-";
const LONGS: &str = "\
    abstract-unix-socket alt-svc anyauth append aws-sigv4 basic ca-native cert-status cert-type ciphers \
    compressed-ssh create-file-mode crlf crlfile curves delegation digest disable disable-eprt disable-epsv \
    disallow-username-in-url dump-ca-embed ech egd-file engine expect100-timeout fail-early false-start follow \
    form-escape happy-eyeballs-timeout-ms haproxy-protocol hostpubmd5 hostpubsha256 hsts http0.9 http1.0 http3 \
    http3-only ignore-content-length interface ip-tos junk-session-cookies keepalive-time key-type krb libcurl \
    list-only local-port login-options manual metalink mptcp negotiate next no-alpn no-clobber no-keepalive no-npn \
    no-sessionid ntlm ntlm-wb out-null pass path-as-is pinnedpubkey post301 post302 post303 preproxy proto-default \
    proxy1.0 proxytunnel pubkey quote random-file raw remote-name-all remove-on-error request-target service-name \
    show-headers skip-existing speed-limit speed-time stderr styled-output suppress-connect-headers tcp-fastopen \
    tcp-nodelay telnet-option time-cond tr-encoding url-query use-ascii variable version xattr";

/// Without `--hold`, a retry would repeat output. Without `-f`, curl succeeds on an error status.
const FALLBACK: &str = "dobara --hold --retry-on transient -- curl -fsS ... (it may repeat a POST)";

/// Flags of curl, with the flags of dobara that do much the same.
const INSTEAD: [(&str, &str); 6] = [
    ("--speed-limit --speed-time -y -Y", "--idle-timeout DUR"),
    ("--show-headers", "-i"),
    ("--url-query", "-G --data-urlencode"),
    ("--socks4 --socks4a --socks5 --socks5-hostname", "-x socks5h://HOST:PORT"),
    ("--parallel --parallel-max -Z", "--each FILE -j N"),
    ("--remove-on-error", "-o alone, which writes only on success"),
];

pub fn refusal(flag: &str) -> Option<String> {
    let flag = flag.split('=').next()?;
    let is_curls = match flag.strip_prefix("--") {
        Some(long) => {
            // curl takes `--no-` before any of its switches.
            long.starts_with("no-")
                || LONGS.split(' ').any(|known| known == long)
                || FAMILIES.split(' ').any(|family| long.starts_with(family))
        }
        None => flag.strip_prefix('-').is_some_and(|short| short.len() == 1 && SHORTS.contains(short)),
    };
    let instead = INSTEAD.iter().find(|(flags, _)| flags.split(' ').any(|known| known == flag));
    let instead = instead.map(|(_, own)| format!("use {own}, or ")).unwrap_or_default();
    let flag = crate::text::printable(flag);
    is_curls.then(|| format!("dobara http lacks curl's {flag}; {instead}run curl itself under dobara: {FALLBACK}"))
}
