"""The LLM client, against a server on the loopback address."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from prova.codeswitch.llm import Llm
from prova.codeswitch.settings import LlmSettings
from prova.errors import InputError

CHAT = [[{"role": "user", "content": "bureau"}]]


def reply(content, ended="stop"):
    return 200, {"choices": [{"message": {"content": content}, "finish_reason": ended}]}


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Its `answer` maps a request's body to a status and a reply."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            status, body = server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *_):
            pass

    monkeypatch.setenv("PROVA_CACHE", str(tmp_path))
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_port}/v1"
        server.ask = lambda **changes: Llm(LlmSettings(endpoint=url, **changes)).ask(CHAT)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("content", ["", None, " \n", "<think>The user wants"])
def test_a_reply_that_ran_out_of_tokens_is_an_error_and_is_not_kept(server, content):
    server.answer = lambda _: reply(content, "length")
    with pytest.raises(InputError, match="reply_tokens` from 64"):
        server.ask()
    server.answer = lambda _: reply("<think>Hm.</think>birao, bi", "length")
    assert server.ask() == ["birao, bi"]


def test_an_empty_reply_that_was_stored_is_asked_for_again(server, tmp_path):
    server.answer = lambda _: reply("first")
    server.ask()
    (file,) = tmp_path.rglob("*.json")
    file.write_text(file.read_text().replace("first", ""))
    server.answer = lambda _: reply("second")
    assert server.ask() == ["second"]


def test_the_request_can_be_changed_as_the_refusal_advises(server):
    def answer(body):
        refused = sorted(body.keys() & {"max_tokens", "temperature"})
        return (400, {"error": f"{refused[0]} sesame"}) if refused else reply(str(body["max_completion_tokens"]))

    server.answer = answer
    with pytest.raises(InputError, match=r"request` to \{max_tokens: null, max_completion_tokens: 2000\}$"):
        server.ask()
    with pytest.raises(InputError, match=r"request` to \{temperature: null\}$"):
        server.ask(request={"max_tokens": None})
    for limit in (500, 900):
        request = {"max_tokens": None, "temperature": None, "max_completion_tokens": limit}
        assert server.ask(request=request) == [str(limit)]


@pytest.mark.parametrize("retries", [1, 4])
def test_it_outwaits_a_quota_by_the_minute(server, monkeypatch, retries):
    waited = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", waited.append)
    server.answer = lambda _: reply("birao") if sum(waited) > 60 else (429, {})
    assert server.ask(retries=retries) == ["birao"]
    server.answer = lambda _: (429, {})
    with pytest.raises(InputError, match="quota"):
        server.ask(retries=retries, reply_tokens=65)
