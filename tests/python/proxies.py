"""A proxy on loopback that speaks both HTTP CONNECT and SOCKS5."""

import base64
import select
import socket
import socketserver
import struct
import threading


class Proxy(socketserver.ThreadingTCPServer):
    """Whatever host is asked for, it connects to one loopback port, and notes the request."""

    daemon_threads = True

    def __init__(self, target_port):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target_port = target_port
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.asked = []
        """The host, and the `user:password`, of each request."""

    def start(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(socketserver.StreamRequestHandler):
    def handle(self):
        self.server.asked.append(self._socks() if self.rfile.peek(1)[:1] == b"\5" else self._http())
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as target:
            peers = {self.connection: target, target: self.connection}
            while True:
                source = select.select(list(peers), [], [])[0][0]
                if not (data := source.recv(65536)):
                    return
                peers[source].sendall(data)

    def _http(self):
        host = self.rfile.readline().split()[1].decode().partition(":")[0]
        login = None
        while line := self.rfile.readline().strip():
            if line.lower().startswith(b"proxy-authorization"):
                login = base64.b64decode(line.split()[-1]).decode()
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return host, login

    def _socks(self):
        self.rfile.read(1)
        self._counted()
        self.wfile.write(b"\5\2")
        self.rfile.read(1)
        login = f"{self._counted().decode()}:{self._counted().decode()}"
        self.wfile.write(b"\1\0")
        assert self.rfile.read(4) == b"\5\1\0\3", "the client resolved the name itself"
        host = self._counted().decode()
        self.rfile.read(2)
        self.wfile.write(b"\5\0\0\1" + struct.pack("!IH", 0, 0))
        return host, login

    def _counted(self):
        return self.rfile.read(self.rfile.read(1)[0])
