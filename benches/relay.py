"""A loopback TCP relay that delays every byte, to stand in for a long and fast network path."""

import contextlib
import queue
import socket
import socketserver
import threading
import time
from collections.abc import Iterator

PIECE_BYTES: int = 256 * 1024
# This bounds what is on its way, so a reader that stalls holds the sender back, as on a real path.
PIECES_IN_FLIGHT: int = 1024


def carry(source: socket.socket, destination: socket.socket, delay: float) -> None:
    """Passes on each piece `delay` seconds after it came, and then the end of the stream."""
    pieces: queue.Queue[tuple[float, bytes]] = queue.Queue(PIECES_IN_FLIGHT)

    def receive() -> None:
        with contextlib.suppress(OSError):
            while piece := source.recv(PIECE_BYTES):
                pieces.put((time.monotonic() + delay, piece))
        pieces.put((time.monotonic() + delay, b""))

    threading.Thread(target=receive, daemon=True).start()
    with contextlib.suppress(OSError):
        while True:
            due, piece = pieces.get()
            time.sleep(max(0.0, due - time.monotonic()))
            if not piece:
                destination.shutdown(socket.SHUT_WR)
                return
            destination.sendall(piece)


@contextlib.contextmanager
def delaying(port: int, round_trip: float) -> Iterator[int]:
    """Yields a port that leads to `port`, with a round trip of that many seconds."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self) -> None:
            with socket.create_connection(("127.0.0.1", port)) as server:
                for end in (self.request, server):
                    end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=carry, args=(self.request, server, round_trip / 2), daemon=True).start()
                carry(server, self.request, round_trip / 2)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        yield relay.server_address[1]
        relay.shutdown()
