"""Real servers, and a few small ones that record what reaches them."""

import contextlib
import http.server
import socket
import ssl
import struct
import subprocess
import threading
import time

from . import lab as addresses
from .box import wait_until

# Where agents send a login that names no provider.
VENDORS = ["api.anthropic.com", "platform.claude.com", "chatgpt.com", "auth.openai.com"]
NAMES = {
    **dict.fromkeys(VENDORS, addresses.SERVER),
    "ok.test": addresses.SERVER,
    "a.ok.test": addresses.SERVER,
    "api.test": addresses.SERVER,
    "api.github.com": addresses.SERVER,
    "git.test": addresses.SERVER,
    "no.test": addresses.OTHER_SERVER,
    "proxy.test": addresses.OTHER_SERVER,
    "six.test": addresses.SERVER_V6,
    "intranet.ok.test": addresses.PRIVATE_SERVER,
    "rebound.test": "127.0.0.1",
    "self.test": addresses.OWN_ADDRESS,
}


def in_background(function, *arguments):
    def guarded():
        with contextlib.suppress(OSError):
            function(*arguments)

    threading.Thread(target=guarded, daemon=True).start()


class Resolver:
    def __init__(self, lab):
        with lab.among_servers():
            self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind((addresses.RESOLVER, 53))
        self.asked = []
        in_background(self.serve)

    def serve(self):
        while True:
            query, client = self.socket.recvfrom(512)
            labels, at = [], 12
            while query[at]:
                labels.append(query[at + 1 : at + 1 + query[at]].decode("latin-1"))
                at += 1 + query[at]
            name, kind = ".".join(labels), query[at + 2]
            self.asked.append(name)
            address = NAMES.get(name, "")
            record = b""
            if address and kind == (28 if ":" in address else 1):
                packed = socket.inet_pton(
                    socket.AF_INET6 if kind == 28 else socket.AF_INET, address
                )
                record = struct.pack(">HHHIH", 0xC00C, kind, 1, 60, len(packed)) + packed
            header = struct.pack(">HHHHH", 0x8180 if address else 0x8183, 1, bool(record), 0, 0)
            self.socket.sendto(query[:2] + header + query[12 : at + 5] + record, client)


def greet(connection):
    connection.sendall(b"hello\n")


class Server:
    """A stream server that counts its connections, and gives each to `handler` on a thread."""

    def __init__(self, address, handler=greet, family=socket.AF_INET):
        self.socket = socket.socket(family)
        self.socket.bind(address)
        self.socket.listen(4096)
        self.port = self.socket.getsockname()[1]
        self.connections = 0
        in_background(self.serve, handler)

    def serve(self, handler):
        def handle(connection):
            with connection:
                handler(connection)

        while True:
            connection, _ = self.socket.accept()
            self.connections += 1
            in_background(handle, connection)

    def close(self):
        self.socket.shutdown(socket.SHUT_RDWR)
        self.socket.close()


def make_certificates(folder):
    """An authority in ca.pem, and its certificate for the lab's names in server.pem."""
    names = ",".join(f"DNS:{name}" for name in [*NAMES, "listed.test"] if name != "a.ok.test")
    new_key = "openssl req -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -x509 -days 2"
    subprocess.run(
        f"""{new_key} -subj /CN=lab -keyout ca.key -out ca.pem &&
        {new_key} -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
            -addext subjectAltName={names} -addext basicConstraints=CA:FALSE""",
        shell=True,
        check=True,
        cwd=folder,
        capture_output=True,
    )


class Recorder(http.server.BaseHTTPRequestHandler):
    """HTTPS that records each request, and answers in the ways that a proxy finds hard."""

    protocol_version = "HTTP/1.1"
    requests = []
    release = threading.Event()

    def log_message(self, *arguments):
        pass

    def body(self):
        if self.headers["Transfer-Encoding"] != "chunked":
            return self.rfile.read(int(self.headers["Content-Length"] or 0))
        parts = []
        while size := int(self.rfile.readline(), 16):
            parts.append(self.rfile.read(size + 2)[:-2])
        self.rfile.readline()
        return b"".join(parts)

    def answer(self, status, body=b"", **headers):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def do_GET(self):
        body = self.body()
        self.requests.append((self.headers["Host"], self.path, self.headers["Authorization"], body))
        credential = self.headers["Authorization"] or ""
        if self.path == "/redirect":
            self.answer(302, Location=f"https://ok.test:{self.server.port}/landed")
        elif self.path == "/range":
            self.answer(200, str(self.headers["Range"]).encode())
        elif self.path == "/gzip":
            self.answer(200, b"opaque", Content_Encoding="gzip")
        elif self.path == "/stream":
            self.wfile.write(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\none\n\r\n")
            self.release.wait(20)
            for byte in credential.encode():
                self.wfile.write(b"1\r\n%c\r\n" % byte)
                time.sleep(0.001)
            self.wfile.write(b"0\r\n\r\n")
        elif self.headers["Upgrade"]:
            self.wfile.write(
                b"HTTP/1.1 101 Go\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n\r\n"
            )
            self.wfile.write(self.rfile.readline().strip() + credential.encode() + b"\n")
            self.close_connection = True
        else:
            self.answer(
                200,
                b'{"echo": "%s", "size": %d}' % (credential.encode(), len(body)),
                X_Echo=credential,
            )

    do_POST = do_PUT = do_HEAD = do_GET


def start_recorder(certificates):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "server.pem", certificates / "server.key")

    def handle(connection):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with context.wrap_socket(connection, server_side=True) as secure:
            Recorder(secure, ("", 0), server)

    Recorder.requests.clear()
    Recorder.release.clear()
    server = Server(("0.0.0.0", 0), handle)
    server.requests, server.release = Recorder.requests, Recorder.release
    return server


@contextlib.contextmanager
def daemon(lab, argv, address, **options):
    """Runs a server program among the servers, until `address` answers and the block ends."""
    with lab.among_servers():
        process = subprocess.Popen([str(word) for word in argv], **options)

    def answers():
        assert process.poll() is None, f"{argv[0]} ended"
        with socket.socket(
            socket.AF_INET if isinstance(address, tuple) else socket.AF_UNIX
        ) as probe:
            return probe.connect_ex(address) == 0

    try:
        wait_until(answers)
        yield process
    finally:
        process.terminate()
        process.wait()


def nginx(lab, folder, certificates, locations="", ports=(80, 443)):
    """Serves `folder`/www on every address, and logs the host and path of each request."""
    (folder / "www").mkdir(exist_ok=True)
    temporary = "".join(
        f"{kind}_temp_path {folder}/t;" for kind in "client_body proxy fastcgi uwsgi scgi".split()
    )
    (folder / "nginx.conf").write_text(
        f"""daemon off; master_process off; user root; pid {folder}/pid; events {{ worker_connections 4096; }}
        http {{
            log_format brief '$host $request_uri'; access_log {folder}/access.log brief; {temporary}
            sendfile on; client_max_body_size 0; keepalive_requests 1000000;
            ssl_certificate {certificates}/server.pem; ssl_certificate_key {certificates}/server.key;
            server {{
                listen [::]:{ports[0]} ipv6only=off; listen [::]:{ports[1]} ssl ipv6only=off;
                root {folder}/www; {locations}
            }}
        }}"""
    )
    argv = ["/usr/sbin/nginx", "-e", folder / "error.log", "-c", folder / "nginx.conf"]
    return daemon(lab, argv, (addresses.SERVER, ports[0]))


def tinyproxy(lab, folder):
    (folder / "tinyproxy.conf").write_text(
        f'Port 3128\nListen {addresses.OTHER_SERVER}\nBasicAuth staff proxypass\nLogFile "{folder}/proxy.log"\n'
    )
    return daemon(
        lab,
        ["tinyproxy", "-d", "-c", folder / "tinyproxy.conf"],
        (addresses.OTHER_SERVER, 3128),
    )


def sshd(lab, box, port):
    """Lets the box's user in with the key ~/.ssh/id_ed25519."""
    box.sh("mkdir -p ~/.ssh && cd ~/.ssh && ssh-keygen -qt ed25519 -N '' -f id_ed25519")
    box.sh(f"ssh-keygen -qt ed25519 -N '' -f {box.out}/host")
    box.write(
        box.home / ".ssh/known_hosts",
        f"[git.test]:{port} {(box.out / 'host.pub').read_text()}",
    )
    settings = [
        f"HostKey {box.out}/host",
        f"AuthorizedKeysFile {box.home}/.ssh/id_ed25519.pub",
        "StrictModes no",
        "PidFile none",
    ]
    config = box.write(box.out / "sshd_config", "\n".join(settings) + "\n")
    argv = [*box.as_user(), "/usr/sbin/sshd", "-D", "-f", config, "-p", port]
    return daemon(lab, argv, (addresses.SERVER, port))


@contextlib.contextmanager
def postgres(box, port):
    """On the host's loopback."""
    programs = box.sh("ls -d /usr/lib/postgresql/*/bin | tail -n 1").strip()
    box.sh(f"{programs}/initdb -N -A trust -U tester {box.out}/data")
    argv = [f"{programs}/postgres", "-D", box.out / "data", "-p", port, "-k", "", "-F"]
    process = box.start(argv, stderr=subprocess.DEVNULL)
    try:
        wait_until(
            lambda: box.call([f"{programs}/pg_isready", "-h", "localhost", "-p", port]).returncode
            == 0
        )
        yield
    finally:
        process.send_signal(3)
        process.wait()
