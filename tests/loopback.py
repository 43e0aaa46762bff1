"""A chat server on loopback that can be told to misbehave."""

import json
import re
import socket
import struct
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from random import Random

RESET, HANG, TRICKLE = "reset", "hang", "trickle"
USAGE = {"prompt_tokens": 100, "completion_tokens": 10}


def completion(content, finish_reason="stop", usage=True, **message):
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    return {"choices": [choice], "usage": USAGE if usage else None}


def error(status, message, **fields):
    return status, {"error": {"message": message, **fields}}, {"Retry-After": "0.01"}


def sensible(body):
    """A reply with every line that was asked for, which depends on the prompt alone."""
    prompt = "\n".join(message["content"] for message in body["messages"])
    random, legal = Random(prompt), re.findall(r"Legal actions: (.*)\.", prompt)
    labels = re.findall(r'a line that starts "(.*?):"', prompt)
    lines = [
        f"{label}: note {random.getrandbits(32):x}" for label in labels if label != "Action" or not legal
    ]
    return "\n".join(lines + [f"Action: {random.choice(actions.split(', '))}" for actions in legal[-1:]])


class Server(ThreadingHTTPServer):
    """`fault(number)` gives, for that request, None, a named fault or (status, body, headers)."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.bodies, self.keys, self.times = [], set(), []
        self.paths, self.headers = set(), []
        self.fault = lambda number: None
        self.pages = {}  # The JSON at any path but that of chats.
        self.prompt_tokens = 0
        self.lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.socket.close()

    def handle_error(self, *_):
        """Clients are killed on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = self.server.pages.get(self.path)
        self.answer(200 if page else 404, page or {}, {})

    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "messages" not in body:
            return self.do_GET()
        with server.lock:
            server.bodies.append(body)
            server.keys.add(self.headers["Authorization"])
            server.paths.add(self.path)
            server.headers.append({name.lower(): value for name, value in self.headers.items()})
            server.times.append(time.monotonic())
            number = len(server.bodies)
        fault = server.fault(number)
        if fault == HANG:
            time.sleep(3)
        elif fault == TRICKLE:
            with suppress(OSError):
                self.trickle(json.dumps(completion(sensible(body))).encode())
        elif fault == RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()
        else:
            status, reply, headers = fault or (200, completion(sensible(body)), {})
            with suppress(OSError):
                self.answer(status, self.counted(reply, body), headers)

    def counted(self, reply, body):
        """The reply, with a believable count for a long prompt, which would otherwise seem cut."""
        if not isinstance(reply, dict) or reply.get("usage") != USAGE:
            return reply
        characters = sum(len(message["content"]) for message in body["messages"])
        tokens = characters // 3 if characters > 2000 else USAGE["prompt_tokens"]
        with self.server.lock:
            self.server.prompt_tokens += tokens
        return reply | {"usage": USAGE | {"prompt_tokens": tokens}}

    def answer(self, status, body, headers):
        text = body if isinstance(body, str | bytes) else json.dumps(body)
        data = text.encode() if isinstance(text, str) else text
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(data),
            **headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def trickle(self, data):
        """A byte every 50 ms, so that no single read takes long."""
        self.send_response(200)
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        for byte in data:
            self.wfile.write(bytes([byte]))
            time.sleep(0.05)

    def log_message(self, *_):
        pass
