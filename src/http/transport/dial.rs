//! Looks up names and opens TCP and Unix connections, for requests and for probes.

use std::io;
use std::net::{SocketAddr, ToSocketAddrs};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::net::TcpStream;

use crate::platform::threads::on_thread;

/// Asks the system's resolver. The outer error means that no thread could be started to ask it.
pub async fn lookup(name: impl ToSocketAddrs + Send + 'static) -> anyhow::Result<io::Result<Vec<SocketAddr>>> {
    Ok(on_thread(move || name.to_socket_addrs().map(Iterator::collect)).await?)
}

/// Connects to whichever address answers first, as RFC 8305 describes. The next address is tried when one fails or
/// `stagger` has passed, and the earlier tries go on meanwhile. If all fail, the error is the first address's.
pub async fn tcp(addresses: Vec<SocketAddr>, stagger: Duration) -> io::Result<TcpStream> {
    let mut untried = alternate_families(addresses).into_iter().enumerate();
    let mut tries = FuturesUnordered::new();
    let mut failure = io::ErrorKind::AddrNotAvailable.into();
    loop {
        tries.extend(untried.next().map(|(index, address)| async move { (index, connect(address).await) }));
        tokio::select! {
            biased;
            ended = tries.next() => match ended {
                Some((_, Ok(stream))) => return Ok(stream),
                Some((0, Err(error))) => failure = error,
                Some(_) => {}
                None => return Err(failure),
            },
            () = tokio::time::sleep(stagger), if untried.len() > 0 => {}
        }
    }
}

/// Keeps the resolver's order within each family, so that a broken family delays the other by one step at most.
fn alternate_families(addresses: Vec<SocketAddr>) -> Vec<SocketAddr> {
    let mut counts = [0, 0];
    let rank = |address: SocketAddr| {
        let count = &mut counts[usize::from(address.is_ipv6())];
        *count += 1;
        (*count, address)
    };
    let mut ranked: Vec<_> = addresses.into_iter().map(rank).collect();
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().map(|(_, address)| address).collect()
}

async fn connect(address: SocketAddr) -> io::Result<TcpStream> {
    let stream = TcpStream::connect(address).await?;
    // A closed local port can be handed out as our own, and the socket then connects to itself.
    if stream.local_addr()? == address { Err(io::ErrorKind::ConnectionRefused.into()) } else { Ok(stream) }
}
