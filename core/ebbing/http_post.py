"""One HTTP POST to an address that the user named: bounded in time and size, and following no redirect."""

import re
import socket
import ssl
import threading
from collections.abc import Mapping
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import SplitResult, urlsplit

from ebbing.model.checks import checked_name
from ebbing.model.errors import EbbingError, InvalidInputError

MAX_RESPONSE_BYTES = 1_000_000
PRINTABLE = re.compile("[!-~]+")


class PostError(EbbingError):
    """The message names the host, and holds nothing that was sent or received."""


class StatusError(PostError):
    def __init__(self, host: str, status: int, retry_after: str) -> None:
        hint = " Redirects are not followed; give the final URL." if status // 100 == 3 else ""
        super().__init__(f"{host} answered with HTTP {status}.{hint}")
        self.status, self.retry_after = status, retry_after


def checked_url(url: str, name: str, about_passwords: str = "") -> SplitResult:
    url = checked_name(url, name).strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0 and PRINTABLE.fullmatch(url)
    except ValueError:
        valid = False
    if not valid:
        raise InvalidInputError(f"{name} must be http:// or https:// and a host, in ASCII without spaces.")
    if "@" in parts.netloc:
        raise InvalidInputError(f"{name} holds a user name or password. {about_passwords}".rstrip())
    return parts._replace(fragment="")


class Post:
    """One request, on its own thread: a socket's timeout covers neither name look-up nor a dripping server."""

    def __init__(self, url: SplitResult, headers: Mapping[str, str], body: bytes, timeout: float) -> None:
        self._url, self._headers, self._body, self._timeout = url, headers, body, timeout
        self._result: Future[bytes] = Future()
        self._socket: socket.socket | None = None
        self._abandoned = threading.Event()

    def response(self, seconds_left: float) -> bytes:
        threading.Thread(target=self._run, name="ebbing-post", daemon=True).start()
        try:
            if wait([self._result], seconds_left).done:
                return self._result.result()
            raise self._failure(TimeoutError())
        finally:
            self._abandoned.set()
            if self._socket is not None:
                with suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)  # wakes the thread if it is still reading

    def _run(self) -> None:
        try:
            self._result.set_result(self._post())
        except Exception as error:
            self._result.set_exception(self._failure(error))

    def _post(self) -> bytes:
        kind = HTTPSConnection if self._url.scheme == "https" else HTTPConnection
        with closing(kind(self._url.netloc, timeout=self._timeout)) as connection:
            connection.connect()
            self._socket = connection.sock
            if self._abandoned.is_set():
                raise TimeoutError
            connection.request("POST", self._url._replace(scheme="", netloc="").geturl(), self._body, self._headers)
            with connection.getresponse() as response:
                # An error's body is never read: servers echo the key and the prompt in it.
                if response.status != 200:
                    raise StatusError(self._url.netloc, response.status, response.getheader("Retry-After", ""))
                body = response.read(MAX_RESPONSE_BYTES + 1)
        if len(body) > MAX_RESPONSE_BYTES:
            raise PostError(f"{self._url.netloc} sent more than the limit of {MAX_RESPONSE_BYTES:,} bytes.")
        return body

    def _failure(self, error: Exception) -> PostError:
        host = self._url.netloc
        match error:
            case PostError():
                return error
            case TimeoutError():
                return PostError(f"{host} did not finish answering within {self._timeout:g} s.")
            case ssl.SSLError():
                return PostError(f"No secure connection to {host} could be made: {error.reason}.")
            case HTTPException():
                return PostError(f"{host} broke off or did not answer in HTTP.")
            case OSError(strerror=str(reason)):
                return PostError(f"The connection to {host} failed: {reason}.")
        return PostError(f"The connection to {host} failed: {type(error).__name__}.")
