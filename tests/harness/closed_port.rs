//! A port that stays a test's own, whether or not anything listens on it.

use std::net::{SocketAddr, TcpListener};

use socket2::{Domain, Socket, Type};

/// A loopback port that refuses connections, and that no other test can take.
pub struct ClosedPort {
    socket: Socket,
    /// macOS ignores a call to a socket that is only bound, and refuses it if the socket is connected elsewhere.
    peer: Option<TcpListener>,
}

impl ClosedPort {
    pub fn new() -> Self {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.bind(&SocketAddr::from(([127, 0, 0, 1], 0)).into()).unwrap();
        let needs_peer = cfg!(any(target_os = "macos", feature = "portable-unix"));
        let peer = needs_peer.then(|| TcpListener::bind("127.0.0.1:0").unwrap());
        peer.iter().for_each(|peer| socket.connect(&peer.local_addr().unwrap().into()).unwrap());
        Self { socket, peer }
    }

    /// One that another program may listen on. No other test can take it before that program starts or after it ends.
    #[cfg(unix)]
    pub fn for_a_program() -> Self {
        let closed = Self::new();
        closed.socket.set_reuse_address(true).unwrap();
        closed
    }

    pub fn port(&self) -> u16 {
        self.socket.local_addr().unwrap().as_socket().unwrap().port()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port())
    }

    pub fn listen(self) -> TcpListener {
        if self.peer.is_some() {
            self.socket.set_reuse_address(true).unwrap();
            return TcpListener::bind(("127.0.0.1", self.port())).unwrap();
        }
        self.socket.listen(128).unwrap();
        self.socket.into()
    }
}
