"""A real PostgreSQL server with pgvector, on loopback, that lives as long as the tests."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import pytest

PASSWORD = "s3cret/p@ss?word"


class Server:
    def __init__(self, port):
        self.port = port

    def url(self, database, user="keeper", password=PASSWORD):
        secret = f":{quote(password, safe='')}" if password else ""
        return f"postgresql://{user}{secret}@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"test_{uuid.uuid4().hex}"
        run_sql(self.url("postgres"), f"CREATE DATABASE {name}")
        return name


def run_sql(url, statement):
    import psycopg

    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@contextmanager
def running_server():
    programs = os.environ.get("EBBING_TEST_POSTGRES_BIN")
    initdb = shutil.which("initdb", path=programs)
    if not initdb:
        # Where a folder was named, as in CI, a skip would hide a broken set-up.
        stop = pytest.fail if programs else pytest.skip
        stop("PostgreSQL with pgvector is needed: put its programs on PATH or in EBBING_TEST_POSTGRES_BIN.")
    # PostgreSQL refuses to run as root.
    account = {"user": "nobody", "extra_groups": []} if os.name == "posix" and os.geteuid() == 0 else {}
    with tempfile.TemporaryDirectory(prefix="ebbing-postgres-") as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        if account:
            for path in (folder, folder / "password"):
                shutil.chown(path, account["user"])

        def run(program, *arguments):
            command = [Path(initdb).with_name(program), "-D", "data", *arguments]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False, **account)
            assert not done.returncode, done.stdout + done.stderr

        run("initdb", "-U", "keeper", "--pwfile=password", "--auth=scram-sha-256", "-E", "UTF8", "--no-locale", "-N")
        port = _free_port()
        with (folder / "data" / "postgresql.conf").open("a") as settings:
            settings.write(
                f"listen_addresses = '127.0.0.1'\nport = {port}\nunix_socket_directories = ''\nfsync = off\n"
            )
        run("pg_ctl", "-l", "log", "-w", "start")
        try:
            yield Server(port)
        finally:
            run("pg_ctl", "-m", "immediate", "-w", "stop")


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
