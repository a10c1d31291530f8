"""A stand-in for a model's service, which gives fixed replies to a real agent program.

    python scripted.py REPLIES.json PROGRAM [ARGUMENT...]

It is copied into the sandbox and listens on its private loopback, so it may import the standard library
alone. Each reply is a `plan.profile.ScriptedReply`. They are given in turn, and the last is repeated.
"""

import json
import socketserver
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from itertools import chain, repeat
from typing import Any

MODEL = "scripted-control"
PORT = 8089
# The tokens that each reply reports.
_FRESH_INPUT = 100
_READ_FROM_CACHE = 40
_WRITTEN_TO_CACHE = 10
_OUTPUT = 7

Json = dict[str, Any]


def _function_call(number: int, name: str, arguments: Json) -> Json:
    return {
        "type": "function_call",
        "call_id": f"call_{number}",
        "name": name,
        "arguments": json.dumps(arguments),
    }


def _responses_item(reply: Json, number: int) -> Json:
    if reply.get("run"):
        return _function_call(number, "exec_command", {"cmd": reply["run"], "yield_time_ms": 30_000})
    if reply.get("tool"):
        return _function_call(number, reply["tool"], reply.get("arguments", {}))
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "."}]}


def _responses_events(reply: Json, number: int) -> list[Json]:
    """One reply in the Responses API, which Codex speaks."""
    created: Json = {"id": f"response_{number}"}
    completed = dict(created)
    if reply.get("usage", True):
        all_input = _FRESH_INPUT + _READ_FROM_CACHE + _WRITTEN_TO_CACHE
        details = {"cached_tokens": _READ_FROM_CACHE, "cache_write_tokens": _WRITTEN_TO_CACHE}
        completed["usage"] = {
            "input_tokens": all_input,
            "output_tokens": _OUTPUT,
            "total_tokens": all_input + _OUTPUT,
            "input_tokens_details": details,
        }
    return [
        {"type": "response.created", "response": created},
        {"type": "response.output_item.done", "item": _responses_item(reply, number)},
        {"type": "response.completed", "response": completed},
    ]


def _tool_use(number: int, name: str, arguments: Json) -> tuple[Json, Json]:
    block = {"type": "tool_use", "id": f"call_{number}", "name": name, "input": {}}
    return block, {"type": "input_json_delta", "partial_json": json.dumps(arguments)}


def _messages_content(reply: Json, number: int) -> tuple[Json, Json]:
    """An empty block, and the delta that fills it."""
    if reply.get("run"):
        return _tool_use(number, "Bash", {"command": reply["run"]})
    if reply.get("tool"):
        return _tool_use(number, reply["tool"], reply.get("arguments", {}))
    return {"type": "text", "text": ""}, {"type": "text_delta", "text": "."}


def _messages_events(reply: Json, number: int) -> list[Json]:
    """One reply in the Messages API, which Claude Code speaks."""
    block, delta = _messages_content(reply, number)
    stop_reason = "tool_use" if block["type"] == "tool_use" else "end_turn"
    message: Json = {
        "id": f"reply_{number}",
        "type": "message",
        "role": "assistant",
        "model": MODEL,
        "content": [],
    }
    ending: Json = {"type": "message_delta", "delta": {"stop_reason": stop_reason}}
    if reply.get("usage", True):
        message["usage"] = {
            "input_tokens": _FRESH_INPUT,
            "cache_read_input_tokens": _READ_FROM_CACHE,
            "cache_creation_input_tokens": _WRITTEN_TO_CACHE,
        }
        ending["usage"] = {"output_tokens": _OUTPUT}
    return [
        {"type": "message_start", "message": message},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        ending,
        {"type": "message_stop"},
    ]


_ENDPOINTS = {"responses": _responses_events, "messages": _messages_events}


class _ScriptedService(socketserver.ThreadingTCPServer):
    daemon_threads = True
    replies: Iterator[tuple[int, Json]]


class _ReplyHandler(BaseHTTPRequestHandler):
    server: _ScriptedService

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Standard error belongs to the program."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, _ = self.path.partition("?")
        _, _, endpoint = path.rpartition("/")
        if endpoint not in _ENDPOINTS:
            self.send_error(404)
            return
        number, reply = next(self.server.replies)
        if reply.get("error"):
            self.send_error(reply["error"])
            return
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in _ENDPOINTS[endpoint](reply, number):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())


def main(script: str, *argv: str) -> int:
    with open(script, "rb") as file:
        replies = json.load(file)
    service = _ScriptedService(("127.0.0.1", PORT), _ReplyHandler)
    service.replies = enumerate(chain(replies, repeat(replies[-1])))
    threading.Thread(target=service.serve_forever, daemon=True).start()
    code = subprocess.call(argv)
    # As a shell reports a signal.
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
