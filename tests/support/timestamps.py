"""A real RFC 3161 authority on loopback: `openssl ts -reply` behind a small HTTP server."""

import shutil
import subprocess
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_CONFIG = """
[tsa]
default_tsa = here
[here]
serial = serial
signer_cert = signer.pem
signer_key = signer.key
signer_digest = sha256
default_policy = 1.2.3.4.1
digests = {digests}
ess_cert_id_alg = sha256
"""


def _certificate(path, name, extension, issuer=None):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    issuer_name, issuer_key = issuer or (subject, key)
    span = (now - timedelta(days=1), now + timedelta(days=1))
    builder = x509.CertificateBuilder(issuer_name, subject, key.public_key(), x509.random_serial_number(), *span)
    certificate = builder.add_extension(extension, critical=True).sign(issuer_key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    path.write_bytes(certificate.public_bytes(pem))
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.with_suffix(".key").write_bytes(private)
    return subject, key


def make_root(path):
    return _certificate(path, "Example Root", x509.BasicConstraints(ca=True, path_length=None))


class Authority(ThreadingHTTPServer):
    """Set `answer` to make it misbehave. It gets the query, and gives the status and the body."""

    def __init__(self, folder):
        super().__init__(("127.0.0.1", 0), _Handler)
        folder.mkdir()
        self.folder, self.root, self.signer = folder, folder / "root.pem", folder / "signer.pem"
        self.url, self.queries, self.over = f"http://127.0.0.1:{self.server_port}/tsr", [], threading.Event()
        self.answer = lambda query: (200, self.reply(query))
        usage = x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.TIME_STAMPING])
        _certificate(self.signer, "Example Time", usage, make_root(self.root))

    def openssl(self, *arguments):
        return subprocess.run(
            ["openssl", *map(str, arguments)], cwd=self.folder, capture_output=True, check=True
        ).stdout

    def reply(self, query, digests="sha256"):
        (self.folder / "tsa.cnf").write_text(_CONFIG.format(digests=digests))
        (self.folder / "query.tsq").write_bytes(query)
        return self.openssl("ts", "-reply", "-config", "tsa.cnf", "-queryfile", "query.tsq")


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.queries.append(self.rfile.read(int(self.headers["Content-Length"])))
        if answer := self.server.answer(self.server.queries[-1]):
            self.send_response(answer[0])
            self.send_header("Location", f"{self.server.url}/moved")
            self.send_header("Content-Length", str(len(answer[1])))
            self.end_headers()
            self.wfile.write(answer[1])

    def log_message(self, *_):
        pass


@contextmanager
def running_authority(folder):
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl command")
    with Authority(folder) as server:
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield server
        finally:
            server.over.set()
            server.shutdown()
            thread.join()
