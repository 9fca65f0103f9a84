import asyncio
import json
import logging
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from ebbing.model.errors import EbbingError, InvalidInputError
from ebbing.runs import endpoint
from ebbing.runs.digest import consolidate
from ebbing.runs.endpoint import ChatEndpoint
from ebbing.runs.messages import Message

KEY = "not-a-real-key"


class Handler(BaseHTTPRequestHandler):
    def handle(self):
        if self.connection.recv(1, socket.MSG_PEEK) == b"\x16":  # the start of a TLS handshake
            self.connection.recv(65536)
            self.wfile.write(b"HTTP/1.0 400 Bad Request\r\n\r\n")
        else:
            super().handle()

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.path, self.headers["Authorization"], body))
        self.server.azure_key = self.headers["api-key"]
        try:
            self.server.answer(self)
        except OSError:
            self.server.hung_up.set()


def sends(body, status=200, retry_after=None):
    def answer(handler):
        head = f"HTTP/1.0 {status} {KEY}\r\nLocation: /moved\r\nContent-Length: {len(body)}\r\n"
        head += "" if retry_after is None else f"Retry-After: {retry_after}\r\n"
        handler.wfile.write(f"{head}\r\n".encode() + body)

    return answer


def says(content, finish_reason="stop"):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    return sends(json.dumps({"choices": [choice]}).encode())


def in_turn(*answers):
    left = iter(answers)
    return lambda handler: next(left)(handler)


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(
        endpoint, "time", SimpleNamespace(monotonic=time.monotonic, time=lambda: 60, sleep=taken.append)
    )
    return taken


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.requests, server.answer = [], says("Grüße")
        server.over, server.hung_up = threading.Event(), threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.over.set()
        server.shutdown()


def failure(url, **options):
    with pytest.raises(EbbingError) as caught:
        ChatEndpoint(url, "small", api_key=KEY, **options)("Hi")
    assert KEY not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("given", "path"),
    [
        ("", "/v1/chat/completions"),
        ("/", "/v1/chat/completions"),
        ("/v1/", "/v1/chat/completions"),
        ("/v1/chat/completions", "/v1/chat/completions"),
        ("/inference", "/inference/chat/completions"),
        ("/v1beta/openai", "/v1beta/openai/chat/completions"),
        ("/small/chat/completions?api-version=1", "/small/chat/completions?api-version=1"),
    ],
)
def test_a_prompt_is_posted_and_the_reply_returned(server, given, path):
    assert ChatEndpoint(server.url + given, "small", api_key=f"{KEY}\n")("Héllo") == "Grüße"
    body = {"model": "small", "messages": [{"role": "user", "content": "Héllo"}], "stream": False}
    assert server.requests == [(path, f"Bearer {KEY}", body)]


def test_a_path_that_is_only_a_prefix_is_tried_again_with_a_version(server):
    server.answer = in_turn(sends(b"", 404), says("Hello"))
    assert ChatEndpoint(f"{server.url}/proxy", "small")("Hi") == "Hello"
    assert [request[0] for request in server.requests] == ["/proxy/chat/completions", "/proxy/v1/chat/completions"]


@pytest.mark.parametrize(
    "given", ["", "/openai", "/openai/deployments/small/", "/openai/deployments/small/chat/completions"]
)
def test_azure_gets_its_deployment_its_version_and_its_header(server, given):
    url, path = f"{server.url}{given}?api-version=2024-10-21", "/openai/deployments/small/chat/completions"
    assert ChatEndpoint(url, "small", api_key=KEY)("Hi") == "Grüße"
    assert (server.requests[0][:2], server.azure_key) == ((f"{path}?api-version=2024-10-21", None), KEY)
    ChatEndpoint(url, "small", api_key="eyJa.b.c")("Hi")
    assert (server.requests[1][1], server.azure_key) == ("Bearer eyJa.b.c", None)


@pytest.mark.parametrize(
    ("answers", "waited"),
    [
        ([(429, 7)], [7]),
        ([(503, "Thu, 01 Jan 1970 00:01:09 GMT")], [9]),
        ([(503, "Thu, 01 Jan 1970 00:00:01 GMT")], [0]),
        ([(429, None), (503, "soon"), (429, -1)], [0.5, 1, 2]),
    ],
)
def test_a_busy_server_is_asked_again_when_it_says(server, pauses, answers, waited):
    server.answer = in_turn(*(sends(b"", *answer) for answer in answers), says("Hello"))
    assert (ChatEndpoint(server.url, "small")("Hi"), pauses) == ("Hello", waited)


@pytest.mark.parametrize(("retry_after", "requests", "cause"), [(0, 4, "HTTP 429"), (31, 1, "pass the timeout")])
def test_retries_are_few_and_never_outlast_the_timeout(server, pauses, retry_after, requests, cause):
    server.answer = sends(b"", 429, retry_after)
    assert cause in failure(server.url)
    assert (len(server.requests), sum(pauses)) == (requests, 0)


def test_a_reply_in_parts_is_joined_and_no_key_is_needed(server):
    server.answer = says([{"type": "thinking"}, {"type": "text", "text": "a"}, {"type": "text", "text": "b"}])
    assert ChatEndpoint(server.url, "small")("Hi") == "ab"
    assert server.requests[0][1] is None


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (sends(KEY.encode(), 401), "HTTP 401. Check the API key."),
        (sends(b"", 404), "HTTP 404. Check the URL"),
        (sends(b"", 500), "HTTP 500."),
        (sends(b"", 302), "Redirects are not followed"),
        (sends(b"", 307), "Redirects are not followed"),
        (sends(b"<html>\xff"), "not JSON"),
        (sends(b"[" * 100_000), "not JSON"),
        (sends(b'{"choices": []}'), "not a chat completion"),
        (says('{"approach": "Asked."}', "length"), "cut off"),
        (says(None, "content_filter"), "content filter"),
        (says(None), "not a chat completion"),
        (says("x" * 1_000_000), "limit of 1,000,000 bytes"),
        (lambda handler: None, "broke off"),
        (lambda handler: handler.wfile.write(KEY.encode() + b"\r\n"), "did not answer in HTTP"),
    ],
)
def test_a_bad_response_is_an_error_that_names_the_cause(server, answer, cause):
    server.answer = answer
    assert cause in failure(server.url)
    assert len(server.requests) == 1


def test_a_silent_server_times_out(server):
    server.answer = lambda handler: server.over.wait()
    assert "within 0.1 s" in failure(server.url, timeout=0.1)


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_a_dripping_server_times_out_and_is_hung_up_on(server, start):
    def drip(handler):
        handler.wfile.write(start)
        while not server.over.wait(0.01):
            handler.wfile.write(b" ")

    server.answer = drip
    assert "within 0.4 s" in failure(server.url, timeout=0.4)
    assert server.hung_up.wait(30)


def test_a_closed_port_is_an_error():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{reserved.getsockname()[1]}"
        assert f"{host} failed: Connection refused" in failure(f"http://{host}", timeout=3)


def test_no_proxy_is_used_and_a_key_in_the_url_is_not_logged(server, monkeypatch, caplog):
    caplog.set_level(logging.INFO)
    monkeypatch.setenv("http_proxy", server.url)
    monkeypatch.setenv("no_proxy", "")
    ChatEndpoint(f"{server.url}?key={KEY}", "small")("Hi")
    assert server.requests[0][0] == f"/v1/chat/completions?key={KEY}"  # a proxy is sent the whole URL
    assert KEY not in caplog.text


def test_it_can_be_called_from_an_event_loop(server):
    async def ask():
        return ChatEndpoint(server.url, "small")("Hi")

    assert asyncio.run(ask()) == "Grüße"


def test_https_does_not_fall_back_to_plain_text(server):
    assert "No secure connection" in failure(server.url.replace("http", "https"))
    assert server.requests == []


def test_a_run_is_consolidated_over_http_and_survives_an_outage(server):
    run, model = [Message("user", "Refunds require approval.")], ChatEndpoint(server.url, "small")
    server.answer = says('{"approach": "Asked."}')
    assert consolidate("Refund", "completed", run, model).approach == "Asked."
    server.answer = sends(b"Refunds", 503, 0)
    digest = consolidate("Refund", "completed", run, model)
    assert digest.facts == (("Refunds require approval.", 0.8),)
    assert digest.problem == f"127.0.0.1:{server.server_port} answered with HTTP 503."


@pytest.mark.parametrize("url", ["", None, "{}", "ftp://{}", "http://", "http://{}x", "http://{}/a b", "http://a:b@{}"])
def test_other_urls_are_refused(server, url):
    with pytest.raises(InvalidInputError, match="URL"):
        ChatEndpoint(url and url.format(f"127.0.0.1:{server.server_port}"), "small")


@pytest.mark.parametrize("timeout", [0, -1, None, True, float("nan"), float("inf")])
def test_a_timeout_must_be_a_bound(server, timeout):
    assert "The timeout must be" in failure(server.url, timeout=timeout)


def test_the_key_is_not_shown(server):
    endpoint = ChatEndpoint(f"{server.url}?key={KEY}", "small", api_key=KEY)
    assert repr(endpoint) == f"ChatEndpoint('{server.url}/v1/chat/completions', 'small')"
    with pytest.raises(InvalidInputError, match="API key") as caught:
        ChatEndpoint(server.url, "small", api_key=f"{KEY}\r\nX: y")
    assert KEY not in str(caught.value)
