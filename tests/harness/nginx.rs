//! An nginx of a test's own on loopback, and certificates for it.

use std::net::TcpStream;

use super::closed_port::ClosedPort;
use super::{Running, Scratch, eventually};

/// Makes `ca.pem`, and under it `server` and `client`, each a `.pem` and a `.key`. `self` signs itself.
pub fn make_certificates(dir: &Scratch) {
    let script = "set -e
        new() { name=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 \\
            -subj /CN=$name -keyout $name.key -out $name.pem \"$@\"; }
        names='subjectAltName=DNS:localhost,DNS:site.test,IP:127.0.0.1'
        new ca
        new self -addext $names
        new server -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext $names
        new client -CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE";
    dir.sh(script).run().code(0);
}

/// Serves the scratch directory's `www`, and logs `STATUS PROTOCOL RANGE` to `access.log`.
pub struct Nginx {
    pub port: u16,
    _process: Running,
    _reserved: ClosedPort,
}

impl Nginx {
    /// `listen` follows the address, as `ssl http2` does. `directives` go in the server block.
    pub fn start(dir: &Scratch, listen: &str, directives: &str) -> Self {
        let reserved = ClosedPort::for_a_program();
        let port = reserved.port();
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"];
        let temporary: String = temporary.map(|kind| format!("{kind}_temp_path {kind}.tmp; ")).concat();
        // One process keeps the user that it was started as, root or not.
        let config = format!(
            "daemon off; master_process off; pid {port}.pid; events {{}}
            http {{ {temporary} log_format brief '$status $server_protocol $http_range'; access_log access.log brief;
                server {{ listen 127.0.0.1:{port} {listen}; root www; {directives} }} }}"
        );
        dir.write("nginx.conf", config);
        let start = "PATH=$PATH:/usr/sbin; exec nginx -e stderr -p \"$PWD\" -c nginx.conf";
        let mut process = dir.sh(start).spawn();
        // Its pid file is no sign of a start, since an nginx that was killed leaves one behind.
        eventually("nginx starts or fails", || process.has_ended() || TcpStream::connect(("127.0.0.1", port)).is_ok());
        assert!(!process.has_ended(), "nginx did not start:\n{}", process.finish().err);
        Self { port, _process: process, _reserved: reserved }
    }

    /// With HTTP/2, and the certificate `name` from `make_certificates`.
    pub fn with_tls(dir: &Scratch, name: &str, directives: &str) -> Self {
        let certificate = format!("ssl_certificate {name}.pem; ssl_certificate_key {name}.key;");
        Self::start(dir, "ssl http2", &format!("{certificate} {directives}"))
    }
}
