"""Kubeflow Model Registry's REST API, as far as privreg uses it, with the limits of its oldest databases."""

import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

TOKEN = "a-test-token"
PAGE = 2


class Refusal(Exception):
    pass


class Store:
    def __init__(self):
        self.tables = {"registered_models": [], "model_versions": [], "artifacts": []}
        self.owner, self.traffic, self.last_id = {}, [], 0

    def find(self, table, **fields):
        for row in self.tables[table]:
            if all(row.get(key) == value for key, value in fields.items()):
                return row
        raise Refusal(404, f"no {table} found for {fields}: not found")

    def check(self, body):
        for key, value in body.get("customProperties", {}).items():
            if len(key) > 255 or len(key + value.get("string_value", "")) > 2680:
                raise Refusal(500, "index row size exceeds btree maximum")

    def create(self, table, body, owner=None):
        self.check(body)
        for row in self.tables[table]:
            same_name = (row["name"], self.owner[row["id"]]) == (body["name"], owner)
            if same_name or ("externalId" in body and row.get("externalId") == body["externalId"]):
                raise Refusal(409, "already exists")
        self.last_id += 1
        self.tables[table].append(row := {"customProperties": {}, **body, "id": str(self.last_id)})
        self.owner[row["id"]] = owner
        return 201, row

    def page(self, table, query, owner=None):
        rows = [row for row in self.tables[table] if self.owner[row["id"]] == owner]
        start, size = int(query.get("nextPageToken", 0)), min(PAGE, int(query["pageSize"]))
        items, token = rows[start : start + size], str(start + size) if start + size < len(rows) else ""
        return 200, {"items": items, "size": len(items), "pageSize": size, "nextPageToken": token}

    def answer(self, method, path, query, body):
        match method, *path.split("/"):
            case "GET", "registered_models":
                return self.page("registered_models", query)
            case "POST", "registered_models":
                return self.create("registered_models", body)
            case "GET", "registered_models", parent, "versions":
                return self.page("model_versions", query, parent)
            case "POST", "model_versions":
                return self.create("model_versions", body, body["registeredModelId"])
            case "GET", "model_versions", version:
                return 200, self.find("model_versions", id=version)
            case "PATCH", "model_versions", version:
                self.check(body)
                # The map of properties is replaced whole.
                (row := self.find("model_versions", id=version)).update(body)
                return 200, row
            case "GET", "model_versions", version, "artifacts":
                return self.page("artifacts", query, version)
            case "POST", "model_versions", version, "artifacts":
                return self.create("artifacts", body, version)
            case "POST", "artifacts":
                return self.create("artifacts", body)
            case "GET", "artifact":
                return 200, self.find("artifacts", externalId=query["externalId"])
        raise Refusal(404, "no such route")


class Handler(BaseHTTPRequestHandler):
    def respond(self):
        url, store = urlsplit(self.path), self.server.store
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "null")
        query, path = dict(parse_qsl(url.query)), re.sub("^/api/model_registry/v1(alpha3)?/", "", url.path)
        try:
            if self.headers.get("Authorization") != f"Bearer {TOKEN}":
                raise Refusal(401, "unauthorized")
            status, reply = store.answer(self.command, path, query, body)
        except Refusal as refusal:
            status, reply = refusal.args[0], {"code": str(refusal.args[0]), "message": refusal.args[1]}
        data = json.dumps(reply).encode()
        store.traffic.append((self.command, path, query, body, status, json.loads(data)))
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PATCH = respond

    def log_message(self, *arguments):
        pass


@contextmanager
def serve():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.store = Store()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", server.store
        finally:
            server.shutdown()
