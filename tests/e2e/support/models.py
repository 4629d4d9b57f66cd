"""A mock model, in the three protocols that agents speak. It calls a script's tools, one a turn."""

import http.server
import json
import re
import threading


def text_of(content):
    if isinstance(content, list):
        return "\n".join(part.get("text", "") for part in content)
    return content


class Messages:
    """Anthropic's."""

    @staticmethod
    def results(request):
        lists = [m["content"] for m in request["messages"] if isinstance(m["content"], list)]
        parts = [part for parts in lists for part in parts if part["type"] == "tool_result"]
        return [text_of(part["content"]) for part in parts]

    @staticmethod
    def events(call, call_id):
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {
            "id": call_id,
            "role": "assistant",
            "content": [],
            "model": "m",
            "usage": usage,
        }
        block, delta = {"type": "text", "text": ""}, {
            "type": "text_delta",
            "text": "all done",
        }
        if call:
            block = {"type": "tool_use", "id": call_id, "name": call[0], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        stop = {"stop_reason": "tool_use" if call else "end_turn"}
        return [
            {"type": "message_start", "message": {"type": "message", **message}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ]


class Completions:
    """OpenAI's older one, which Copilot speaks."""

    @staticmethod
    def results(request):
        return [text_of(m["content"]) for m in request["messages"] if m["role"] == "tool"]

    @staticmethod
    def events(call, call_id):
        delta = {"role": "assistant", "content": "all done"}
        if call:
            function = {"name": call[0], "arguments": json.dumps(call[1])}
            calls = [{"index": 0, "id": call_id, "type": "function", "function": function}]
            delta = {"role": "assistant", "tool_calls": calls}
        choices = [
            {"index": 0, "delta": delta},
            {
                "index": 0,
                "delta": {},
                "finish_reason": "tool_calls" if call else "stop",
            },
        ]
        chunk = {
            "id": call_id,
            "object": "chat.completion.chunk",
            "created": 1,
            "model": "m",
        }
        return [{**chunk, "choices": [choice]} for choice in choices]


class Responses:
    """OpenAI's newer one, which Codex speaks. Arguments that are text go to a freeform tool."""

    @staticmethod
    def results(request):
        outputs = [i for i in request["input"] if i.get("type", "").endswith("call_output")]
        return [text_of(item["output"]) for item in outputs]

    @staticmethod
    def events(call, call_id):
        text = [{"type": "output_text", "text": "all done"}]
        item = {"type": "message", "role": "assistant", "content": text}
        if call:
            namespace, _, name = call[0].rpartition(".")
            item = {"type": "function_call", "arguments": json.dumps(call[1])}
            if isinstance(call[1], str):
                item = {"type": "custom_tool_call", "input": call[1]}
            item |= {"call_id": call_id, "name": name}
            item |= {"namespace": namespace} if namespace else {}
        return [
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": call_id}},
        ]


PROTOCOLS = {"messages": Messages, "completions": Completions, "responses": Responses}


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *arguments):
        pass

    def answer(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", len(body.encode()))
        self.end_headers()
        self.wfile.write(body.encode())

    def do_GET(self, body=""):
        if self.headers["Upgrade"]:  # This makes Codex give up on WebSockets at once.
            return self.answer(426, "application/json", "{}")
        other = self.server.model.other_paths.get(self.path)
        self.answer(200 if other else 404, "application/json", other(body) if other else "{}")

    def do_POST(self):
        model = self.server.model
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        protocol = PROTOCOLS.get(self.path.partition("?")[0].rpartition("/")[2])
        if protocol is None:
            return self.do_GET(body)
        model.keys.add(self.headers["X-Api-Key"] or self.headers["Authorization"])
        events = protocol.events(*model.next_call(protocol, body))
        named = [(f"event: {e['type']}\n" if "type" in e else "", json.dumps(e)) for e in events]
        self.answer(200, "text/event-stream", "".join(f"{n}data: {e}\n\n" for n, e in named))


class Model:
    """The prompt `play-NAME` starts the script of that name.

    A step is a tool's name and its arguments, or a function from the results so far to those.
    """

    def __init__(self, tls=None):
        self.scripts, self.results, self.requests, self.keys = {}, {}, [], set()
        self.other_paths = {}
        self.server = http.server.ThreadingHTTPServer(("0.0.0.0", 443 if tls else 0), Handler)
        self.server.model, self.port = self, self.server.server_port
        self.server.handle_error = lambda *arguments: None
        if tls:
            self.server.socket = tls.wrap_socket(
                self.server.socket, True, do_handshake_on_connect=False
            )
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def next_call(self, protocol, body):
        request = json.loads(body)
        self.requests.append(request)
        call_id = f"call_{len(self.requests)}"
        name = re.search(r"play-(\w+)", json.dumps(request.get("messages", request.get("input"))))
        # An agent also asks for titles and the like, with no tools.
        if not name or not (request.get("tools") or '"additional_tools"' in body):
            return None, call_id
        script = self.scripts[name[1]]
        results = self.results[name[1]] = protocol.results(request)
        step = script[len(results)] if len(results) < len(script) else None
        return step(results) if callable(step) else step, call_id

    def close(self):
        self.server.shutdown()
        self.server.server_close()
