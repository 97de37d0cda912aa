//! A scriptable HTTP/1.1 server on loopback that records what it receives. It serves one request a connection.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use super::closed_port::ClosedPort;
use super::eventually;

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    /// From 1, in order of arrival.
    pub number: usize,
    pub method: String,
    /// The path and query, as sent.
    pub target: String,
    /// Names are in lower case.
    pub headers: Vec<(String, String)>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own == name).map(|(_, value)| value.as_str())
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// `None` if the connection ends before the request does.
    pub fn read(reader: &mut impl BufRead) -> Option<Self> {
        let first = line(reader)?;
        let mut words = first.split(' ').map(String::from);
        let mut request =
            Self { number: 0, method: words.next()?, target: words.next()?, headers: vec![], body: vec![] };
        while let Some((name, value)) = line(reader)?.split_once(':') {
            request.headers.push((name.to_ascii_lowercase(), value.trim().into()));
        }
        if request.header("transfer-encoding") == Some("chunked") {
            loop {
                let size = u64::from_str_radix(&line(reader)?, 16).ok()?;
                request.read_body(reader, size)?;
                line(reader)?;
                if size == 0 {
                    return Some(request);
                }
            }
        }
        let length = request.header("content-length").map_or(Some(0), |length| length.parse().ok())?;
        request.read_body(reader, length)?;
        Some(request)
    }

    fn read_body(&mut self, reader: &mut impl BufRead, length: u64) -> Option<()> {
        (reader.take(length).read_to_end(&mut self.body).ok()? as u64 == length).then_some(())
    }
}

fn line(reader: &mut impl BufRead) -> Option<String> {
    let mut bytes = Vec::new();
    reader.read_until(b'\n', &mut bytes).ok()?;
    Some(String::from_utf8_lossy(bytes.strip_suffix(b"\r\n")?).into_owned())
}

type Conduct = Arc<dyn Fn(&mut TcpStream) -> io::Result<()> + Send + Sync>;

#[derive(Clone, Default)]
pub struct Reply {
    status: u16,
    headers: String,
    body: Arc<Vec<u8>>,
    cut: Option<usize>,
    hangs: bool,
    delay: Duration,
    conduct: Option<Conduct>,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn ok(body: impl AsRef<[u8]>) -> Self {
        Self::status(200).body(body)
    }

    /// Does as it likes with the connection, which is then closed.
    pub fn with(conduct: impl Fn(&mut TcpStream) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self { conduct: Some(Arc::new(conduct)), ..Self::default() }
    }

    pub fn raw(bytes: impl AsRef<[u8]>) -> Self {
        let bytes = bytes.as_ref().to_vec();
        Self::with(move |stream| stream.write_all(&bytes))
    }

    /// Closes the connection without a word.
    pub fn close() -> Self {
        Self::raw("")
    }

    /// Says nothing until the client goes away.
    pub fn hang() -> Self {
        Self::close().then_hang()
    }

    pub fn header(mut self, name: &str, value: impl std::fmt::Display) -> Self {
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub fn body(mut self, body: impl AsRef<[u8]>) -> Self {
        self.body = Arc::new(body.as_ref().to_vec());
        self
    }

    /// Promises the whole body, and sends this much of it.
    pub fn cut_after(mut self, bytes: usize) -> Self {
        self.cut = Some(bytes);
        self
    }

    /// Keeps the connection open until the client goes away.
    pub fn then_hang(mut self) -> Self {
        self.hangs = true;
        self
    }

    pub fn after(mut self, delay: Duration) -> Self {
        self.delay = delay;
        self
    }

    fn send(&self, request: &Request, stream: &mut TcpStream) -> io::Result<()> {
        std::thread::sleep(self.delay);
        if let Some(conduct) = &self.conduct {
            conduct(stream)?;
        } else {
            let Self { status, headers, body, .. } = self;
            let head = format!("HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\n", body.len());
            stream.write_all(format!("{head}Connection: close\r\n\r\n").as_bytes())?;
            let sent = if request.method == "HEAD" { 0 } else { self.cut.unwrap_or(body.len()).min(body.len()) };
            stream.write_all(&body[..sent])?;
        }
        if !self.hangs {
            stream.shutdown(Shutdown::Write)?;
        }
        io::copy(stream, &mut io::sink()).map(drop)
    }
}

impl ClosedPort {
    /// Starts a server on this port.
    pub fn serve(self, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Server {
        let server = Server { port: self.port(), requests: Arc::default(), stopped: Arc::default() };
        let (listener, answer) = (self.listen(), Arc::new(answer));
        let (requests, stopped) = (Arc::clone(&server.requests), Arc::clone(&server.stopped));
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten().take_while(|_| !stopped.load(SeqCst)) {
                let (requests, answer) = (Arc::clone(&requests), Arc::clone(&answer));
                std::thread::spawn(move || {
                    let _ = stream.set_nodelay(true);
                    let Some(mut request) = Request::read(&mut BufReader::new(&stream)) else { return };
                    let mut recorded = requests.lock().unwrap();
                    request.number = recorded.len() + 1;
                    recorded.push(request.clone());
                    drop(recorded);
                    let _ = answer(&request).send(&request, &mut stream);
                });
            }
        });
        server
    }
}

pub struct Server {
    pub port: u16,
    requests: Arc<Mutex<Vec<Request>>>,
    stopped: Arc<AtomicBool>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        ClosedPort::new().serve(answer)
    }

    /// Gives these replies in turn, and the last one from then on.
    pub fn script(replies: impl IntoIterator<Item = Reply>) -> Self {
        let replies: Vec<Reply> = replies.into_iter().collect();
        Self::start(move |request| replies[request.number.min(replies.len()) - 1].clone())
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}{path}", self.port)
    }

    /// The whole requests received so far.
    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    pub fn count(&self) -> usize {
        self.requests.lock().unwrap().len()
    }

    #[track_caller]
    pub fn wait_for(&self, count: usize) {
        eventually("the server receives a request", || self.count() >= count);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, SeqCst);
        let _ = TcpStream::connect(("127.0.0.1", self.port));
    }
}
