"""A stand-in for a model's service, which gives fixed replies to a real agent program.

    python scripted.py REPLIES.json PROGRAM [ARGUMENT...]

It runs inside the sandbox, on its private loopback, so it needs the standard library alone.
Each reply is an `experiment.Reply`. They are given in turn, and the last is repeated.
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

MODEL, PORT = "scripted-control", 8089
# What each reply reports: new input, input read from a cache, input written to it, and output.
FRESH, CACHED, WRITTEN, OUTPUT = 100, 40, 10, 7
Json = dict[str, Any]


def _responses_events(reply: Json, number: int) -> list[Json]:
    item: Json = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "."}]}
    tool, arguments = reply.get("tool"), reply.get("arguments", {})
    if command := reply.get("run"):
        tool, arguments = "exec_command", {"cmd": command, "yield_time_ms": 30_000}
    if tool:
        item = {"type": "function_call", "call_id": f"call_{number}", "name": tool}
        item["arguments"] = json.dumps(arguments)
    response: Json = {"id": f"response_{number}"}
    read = FRESH + CACHED + WRITTEN
    usage: Json = {"input_tokens": read, "output_tokens": OUTPUT, "total_tokens": read + OUTPUT}
    usage["input_tokens_details"] = {"cached_tokens": CACHED, "cache_write_tokens": WRITTEN}
    counted = {"usage": usage} if reply.get("usage", True) else {}
    return [
        {"type": "response.created", "response": response},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": response | counted},
    ]


def _messages_events(reply: Json, number: int) -> list[Json]:
    block: Json = {"type": "text", "text": ""}
    delta, stop = {"type": "text_delta", "text": "."}, "end_turn"
    tool, arguments = reply.get("tool"), reply.get("arguments", {})
    if command := reply.get("run"):
        tool, arguments = "Bash", {"command": command}
    if tool:
        block, stop = {"type": "tool_use", "id": f"call_{number}", "name": tool, "input": {}}, "tool_use"
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
    message = {"id": f"reply_{number}", "type": "message", "role": "assistant", "model": MODEL, "content": []}
    read = {"input_tokens": FRESH, "cache_read_input_tokens": CACHED, "cache_creation_input_tokens": WRITTEN}
    counted = reply.get("usage", True)
    before, after = ({"usage": read}, {"usage": {"output_tokens": OUTPUT}}) if counted else ({}, {})
    return [
        {"type": "message_start", "message": message | before},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": stop}, **after},
        {"type": "message_stop"},
    ]


class _Service(socketserver.ThreadingTCPServer):
    daemon_threads = True
    replies: Iterator[tuple[int, Json]]


class _Handler(BaseHTTPRequestHandler):
    server: _Service

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def log_message(self, format: str, *args: object) -> None:
        """Standard error belongs to the program."""

    def do_POST(self) -> None:
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        endpoint = self.path.partition("?")[0].rpartition("/")[2]
        if not (events := {"responses": _responses_events, "messages": _messages_events}.get(endpoint)):
            return self.send_error(404)
        number, reply = next(self.server.replies)
        if status := reply.get("error"):
            return self.send_error(status)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events(reply, number):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())
        return None


def main(script: str, *argv: str) -> int:
    with open(script, "rb") as file:
        replies = json.load(file)
    service = _Service(("127.0.0.1", PORT), _Handler)
    service.replies = enumerate(chain(replies, repeat(replies[-1])))
    threading.Thread(target=service.serve_forever, daemon=True).start()
    code = subprocess.call(argv)
    return code if code >= 0 else 128 - code


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
