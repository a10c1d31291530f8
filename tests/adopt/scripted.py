"""A control: a server on loopback that speaks the OpenAI and Anthropic protocols, with scripted replies.

A script is a list of steps for each item's or task's id. A step is a list of `(tool, arguments)`, a text, an
HTTP status, raw bytes, or a function from the last tool result to one of those. The last step repeats.
"""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MODEL = "scripted-control"


def answer(word, *citations):
    keys = ("path", "start_line", "end_line", "quote")
    cited = [dict(zip(keys, citation, strict=True)) for citation in citations]
    return [("final_result", {"answer": word, "reason": "scripted", "citations": cited})]


def search(text, **options):
    return [("search", {"text": text, **options})]


def read(path, **options):
    return [("read_file", {"path": path, **options})]


def cite_first_match(result):
    path, line, text = re.match(r"(.*?):(\d+): (.*)", result).groups()
    return answer("done", (path, int(line), int(line), text))


def _text(content):
    if isinstance(content, list):
        return "\n".join(_text(block.get("text") or block.get("content")) for block in content)
    return content or ""


def _openai(step, number, usage):
    if isinstance(step, str):
        message = {"role": "assistant", "content": step}
    else:
        calls = []
        for position, (name, arguments) in enumerate(step):
            function = {"name": name, "arguments": json.dumps(arguments)}
            calls.append({"id": f"c{number}_{position}", "type": "function", "function": function})
        message = {"role": "assistant", "content": None, "tool_calls": calls}
    reply = {"id": "r", "object": "chat.completion", "created": 1}
    reply["choices"] = [{"index": 0, "message": message, "finish_reason": "stop"}]
    if usage:
        reply["usage"] = {
            "prompt_tokens": usage[0],
            "completion_tokens": usage[1],
            "total_tokens": sum(usage),
        }
    return reply


def _anthropic(step, number, usage):
    if isinstance(step, str):
        content = [{"type": "text", "text": step}]
    else:
        content = []
        for position, (name, arguments) in enumerate(step):
            content.append(
                {"type": "tool_use", "id": f"c{number}_{position}", "name": name, "input": arguments}
            )
    reply = {"id": "r", "type": "message", "role": "assistant", "content": content, "stop_reason": "tool_use"}
    return reply | {"usage": {"input_tokens": usage[0], "output_tokens": usage[1]}}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        raw = self.rfile.read(int(self.headers["Content-Length"]))
        body, server = json.loads(raw), self.server
        messages = body["messages"]
        prompt = next(_text(message["content"]) for message in messages if message["role"] == "user")
        item = re.match(r"(?:Item|Task) (\S+),", prompt)[1]
        server.requests.append((item, raw.decode()))
        steps = server.script.get(item, [answer("todo")])
        number = [message["role"] for message in messages].count("assistant")
        step = steps[min(number, len(steps) - 1)]
        if callable(step):
            step = step(_text(messages[-1]["content"]))
        usage = (len(raw) // 3, 20) if server.reports_usage else None
        if isinstance(step, int):
            status, reply = step, {"error": {"message": f"refused {self.headers['Authorization']}"}}
        elif isinstance(step, bytes):
            status, reply = 200, step
        else:
            server.tokens.append(sum(usage or ()))
            protocol = _openai if "chat/completions" in self.path else _anthropic
            status, reply = 200, protocol(step, number, usage) | {"model": body["model"]}
        data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = {}
        self.reports_usage = True
        # Each request's item and body, and the tokens reported for each reply.
        self.requests = []
        self.tokens = []

    def options(self, protocol="openai", model=MODEL):
        url = f"http://127.0.0.1:{self.server_port}"
        if protocol == "openai":
            url += "/v1"
        return "--assessor", f"{protocol}:{model}", "--assessor-url", url

    def sent(self, item=None):
        return [text for name, text in self.requests if item in (None, name)]


@contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
