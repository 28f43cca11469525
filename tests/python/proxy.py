"""A TCP proxy on loopback whose connections a test can cut."""

import contextlib
import socket
import socketserver
import threading


class Proxy(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), None)
        host, _, port = target.rpartition(":")
        self.target = (host, int(port))
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.clients = []
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def finish_request(self, client, _address):
        self.clients.append(client)
        with socket.create_connection(self.target) as server:
            answers = threading.Thread(target=_copy, args=(server, client), daemon=True)
            answers.start()
            _copy(client, server)
            answers.join()

    def cut(self):
        for client in list(self.clients):
            _hang_up(client)

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.server_close()


def _copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    _hang_up(sink)


def _hang_up(connection):
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
