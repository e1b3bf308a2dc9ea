"""Connections, and stacks that misbehave on them."""

import gzip
import ipaddress
import socket
import ssl
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from ragcanary.adapters.errors import Busy, CallError, Refused, Unreachable
from ragcanary.adapters.http.messages import Outgoing, basic
from ragcanary.adapters.http.network import Network
from ragcanary.adapters.http.transport import Transport
from ragcanary.driver.threads import start
from tests.http.scripted import DOCUMENT, Answer, Server

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"transfer-encoding: chunked\r\n\r\n"
HINTS = b"HTTP/1.1 103 Early Hints\r\n\r\n"


def drip(first):
    yield first
    while True:
        time.sleep(0.02)
        yield b"a"


@pytest.fixture
def certificate(tmp_path):
    """One self-signed certificate with its key: the server's, the client's and the authority's."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string("CN=test")
    now, day = datetime.now(UTC), timedelta(days=1)
    host = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(host, critical=False).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path = tmp_path / "test.pem"
    path.write_bytes(signed.public_bytes(pem) + private)
    return path


@pytest.fixture
def tls_server(certificate):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=certificate)
    context.load_cert_chain(certificate)
    context.verify_mode = ssl.CERT_REQUIRED
    with Server(context) as running:
        yield running


def test_a_closed_port_is_unreachable(stack):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(Unreachable, match="Check `base_url`"):
            stack(base_url=f"http://127.0.0.1:{ours.getsockname()[1]}").call("put")


@pytest.mark.parametrize(
    "first", [OK + b"x-header: ", OK + b"\r\n", OK + b"content-length: 9999\r\n\r\n"]
)
def test_a_reply_that_drips_is_cut_off(stack, server, first):
    server.answers(drip(first))
    with pytest.raises(CallError, match="timeout"):
        stack(timeout="0.2s").read()


@pytest.mark.parametrize(
    ("keys", "seconds"),
    [
        ({"deadlines": {"ingest": "5s"}}, 60),
        ({"deadlines": {"ingest": "5m"}}, 300),
        ({"deadlines": {"ingest": "5m"}, "timeout": "9s"}, 9),
    ],
)
def test_the_usual_timeout_follows_a_long_ingest_deadline(stack, monkeypatch, keys, seconds):
    def give_up(self, outgoing, timeout, new_connection):
        raise CallError(f"waited {timeout:g} s")

    monkeypatch.setattr("ragcanary.adapters.http.transport.Transport.send", give_up)
    with pytest.raises(CallError, match=f"waited {seconds} s"):
        stack(**keys).call("put")


@pytest.mark.parametrize(
    "raw",
    [
        b"",
        b"private words\r\n\r\n",
        OK + b"content-length: 99\r\n\r\n[]",
        OK + b"transfer-encoding: chunked\r\n\r\n2\r\n[]\r\n",
        OK + b"content-encoding: gzip\r\n\r\n" + gzip.compress(b"[]", mtime=0)[:-4],
    ],
)
def test_a_reply_that_breaks_off_is_unknown(stack, server, raw):
    server.answers(iter([raw]))
    with pytest.raises(CallError) as raised:
        stack().read()
    assert type(raised.value) is CallError
    assert "private" not in str(raised.value)


@pytest.mark.parametrize("is_reused", [False, True])
@pytest.mark.parametrize(
    "whole",
    [
        OK + b"content-type: text/plain\r\ncontent-length: 2\r\n\r\n[]",
        HINTS + b"HTTP/1.1 204 No Content\r\n\r\n",
        CHUNKED + b"01\r\n[\r\n01\r\n]\r\n0\r\n",
    ],
)
def test_a_delete_is_not_acknowledged_by_any_part_of_a_reply(stack, server, whole, is_reused):
    loaded = stack()
    for end in range(1, len(whole)):
        if is_reused:
            server.answers([])
            loaded.read()
        server.answers(iter([whole[:end]]))
        with pytest.raises(CallError, match="broke before the reply ended"):
            loaded.call("delete")
    server.answers(iter([whole]))
    loaded.call("delete")


@pytest.mark.parametrize(
    "head",
    [
        OK + b"private words\r\ncontent-length: 99",
        OK + b"content-length : 99",
        OK + b"x-note: private\r\r\ncontent-length: 99",
        OK + b"content-length: private",
        OK + b"content-length: -1",
        OK + b"content-length:",
        OK + b"content-length: 2, 99",
        OK + b"content-length: 0\r\ncontent-length: 99",
        OK + b"transfer-encoding: gzip, chunked",
        b"HTTP/1.1 101 Switching Protocols",
    ],
)
def test_a_reply_whose_end_cannot_be_told_is_unknown(stack, server, head):
    server.answers(iter([head + b"\r\n\r\n[]"]))
    with pytest.raises(CallError) as raised:
        stack().call("delete")
    assert type(raised.value) is CallError
    assert "private" not in str(raised.value)


@pytest.mark.parametrize(
    "raw",
    [
        OK + b'\r\n["a"]',
        b'HTTP/1.0 200\nx-folded: a\n b\n\n["a"]',
        HINTS + OK + b'connection: close\r\n\r\n["a"]',
        OK + b'content-length: 5 \r\ncontent-length: 5\r\n\r\n["a"]',
        OK + b'content-length: 5, 5\r\n\r\n["a"]beyond',
        OK + b'transfer-encoding: identity\r\n\r\n["a"]',
        OK + b'content-type: multipart/mixed; boundary=a\r\n\r\n["a"]',
        OK + b'content-length: x\r\ntransfer-encoding: Chunked\r\n\r\n5\r\n["a"]\r\n0\r\n\r\n',
        CHUNKED + b'5;a=b\r\n["a"]\r\n0\r\nx-trailer: a\r\n\r\n',
    ],
)
def test_an_unusual_but_whole_reply_is_read(stack, server, raw):
    server.answers(iter([raw]))
    assert stack().read().body == ["a"]


@pytest.mark.parametrize(
    ("method", "status", "length", "is_kept"),
    [("GET", 204, 0, True), ("GET", 304, 9, True), ("HEAD", 200, 9, True), ("GET", 204, 9, False)],
)
def test_a_reply_without_a_body_ends_with_its_headers(server, method, status, length, is_kept):
    server.answers(Answer("", status, headers={"content-length": length}))
    with closing(Transport(Network(server.url, 5, 99, None, None, []))) as transport:
        for _ in range(2):
            reply = transport.send(Outgoing(method, server.url, {}), 5, new_connection=False)
            assert (reply.status, reply.content) == (status, b"")
    first, second = server.seen
    assert (first.port == second.port) == is_kept


def test_a_reused_connection_that_was_closed_is_tried_again(stack, server):
    loaded = stack()
    server.answers([], iter([]))
    loaded.read()
    with pytest.raises(Busy) as raised:
        loaded.call("put")
    assert raised.value.maybe_applied


def test_a_connection_that_the_server_has_closed_is_not_used(stack, server):
    loaded = stack()
    server.answers(iter([OK + b"content-length: 2\r\n\r\n[]"]), ["second"])
    loaded.read()
    time.sleep(0.2)
    assert loaded.read().body == ["second"]


@pytest.mark.parametrize("status", [100, 102, 103, 104, 199])
def test_the_final_reply_is_waited_for(stack, server, status):
    interim = f"HTTP/1.1 {status} Wait\r\n\r\n".encode()
    server.answers(iter([interim, interim, OK + b'content-length: 5\r\n\r\n["a"]']))
    assert stack().read().body == ["a"]


def test_a_refusal_before_the_request_was_read_is_heard(stack):
    def refuse():
        with listener.accept()[0] as client:
            client.recv(100)
            client.sendall(b"HTTP/1.1 413 Too large\r\ncontent-length: 0\r\n\r\n")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        start(refuse)
        loaded = stack(base_url=f"http://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(Refused, match="413"):
            loaded.call("put", replace(DOCUMENT, text="a" * 20_000_000))


def test_an_address_is_sent_as_ascii_with_its_login_in_a_header(stack, server):
    base_url = server.url.replace("//", "//ann:p%40ss@") + "/위키 1"
    stack(base_url=base_url, headers={"X-Team": "인사"}).read(query="a/b")
    (seen,) = server.seen
    assert seen.target == "/%EC%9C%84%ED%82%A4%201/search?q=a%2Fb"
    assert seen.headers["authorization"] == basic("ann", "p@ss")
    assert seen.headers["x-team"].encode("latin-1").decode() == "인사"


def test_size_is_limited_after_inflating(stack, server):
    def zipped(size):
        return Answer(
            gzip.compress(b"[" + b" " * size + b"]"), headers={"content-encoding": "gzip"}
        )

    loaded = stack(max_reply_mb=1)
    server.answers(zipped(2**19), zipped(2**21), Answer(" " * 2**21))
    assert loaded.rows() == []
    for _ in range(2):
        with pytest.raises(CallError, match="over 1 MB"):
            loaded.read()


def test_connections_are_reused_unless_a_new_one_is_asked_for(stack, server):
    loaded = stack()
    server.answers(Answer([], headers={"set-cookie": "chat=1"}))
    for new in (False, False, True):
        loaded.read(new_connection=new)
    first, second, third = server.seen
    assert first.port == second.port != third.port
    assert "cookie" not in second.headers


def test_a_redirect_within_the_origin_is_followed(stack, server):
    server.answers(Answer(status=307, headers={"location": "/moved"}), {})
    stack(headers={"Authorization": "Bearer abc"}).call("put")
    first, second = server.seen
    assert (second.line, second.body) == ("PUT /moved", first.body)
    assert second.headers["authorization"] == "Bearer abc"


def test_a_redirect_to_another_origin_is_not(stack, server):
    with Server() as other:
        server.answers(Answer(status=307, headers={"location": other.url}))
        with pytest.raises(CallError, match="another origin"):
            stack().read()
        assert not other.seen


def test_a_redirect_loop_ends(stack, server):
    server.answers(Answer(status=302, headers={"location": "/search"}))
    with pytest.raises(CallError, match="redirected 5 times"):
        stack().read()


def test_a_proxy_gets_the_request(stack, server):
    with Server() as proxy:
        stack(proxy=proxy.url).read(query="x")
        assert (proxy.lines, server.lines) == ([f"GET {server.url}/search?q=x"], [])


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_tls_goes_through_a_tunnel(stack, tls_server, certificate, scheme, monkeypatch):
    trust = ssl.create_default_context(cafile=certificate)
    monkeypatch.setattr("ragcanary.adapters.http.connection.usual_tls", lambda: trust)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate)
    keys = {"base_url": tls_server.url, "ca_file": "test.pem", "client_cert": "test.pem"}
    with Server(tls if scheme == "https" else None) as proxy:
        keys["proxy"] = proxy.url.replace("//", "//ann:secret@")
        assert stack(**keys).read().body == {}
        assert proxy.lines == [f"CONNECT 127.0.0.1:{tls_server.server_port}"]
        assert proxy.seen[0].headers["proxy-authorization"] == basic("ann", "secret")
        assert "proxy-authorization" not in tls_server.seen[0].headers
        tls_server.answers(drip(OK + b"\r\n"))
        with pytest.raises(CallError, match="timeout"):
            stack(**keys, timeout=0.5).read()
        with pytest.raises(Unreachable, match="the proxy refused"):
            stack(**keys | {"proxy": proxy.url}).read()
        with pytest.raises(Unreachable, match="ca_file"):
            stack(**keys | {"base_url": tls_server.url.replace("127.0.0.1", "localhost")}).read()


def test_tls_with_a_private_authority_and_a_client_certificate(stack, tls_server):
    with pytest.raises(Unreachable, match="ca_file"):
        stack(base_url=tls_server.url).read()
    keys = {"base_url": tls_server.url, "ca_file": "test.pem", "client_cert": "test.pem"}
    assert stack(**keys).read().body == {}
    tls_server.answers(drip(OK + b"\r\n"))
    with pytest.raises(CallError, match="timeout"):
        stack(**keys, timeout=0.5).read()
