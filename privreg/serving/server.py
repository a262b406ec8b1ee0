"""The Open Inference Protocol's REST endpoints, on aiohttp. Nothing that a caller sent reaches the log.

release = open_release("model.safetensors", verdict="verdict.json", trust="trust.yaml")
serve(Guard(release, Callers("callers.yaml")), host="127.0.0.1", port=8080)
"""

import asyncio
import ipaddress
import json
import logging
import signal
import ssl
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from privreg.errors import InputError
from privreg.serving.callers import Caller
from privreg.serving.guard import Guard
from privreg.serving.protocol import Codec, Query
from privreg.serving.refusal import RefusedError

LARGEST_BODY = 8 << 20
_SECONDS_FOR_A_BODY = 60
_log = logging.getLogger(__name__)


def _without_bytes(record: logging.LogRecord) -> bool:
    """aiohttp's exceptions quote the request that it could not parse."""
    if record.exc_info and record.exc_info[0]:
        record.msg, record.args = "a request broke off with %s", (record.exc_info[0].__name__,)
        record.exc_info = None
    return True


_http_log = _log.getChild("http")
_http_log.addFilter(_without_bytes)


def _error_response(error: Exception) -> web.Response:
    if isinstance(error, RefusedError):
        return web.json_response({"error": str(error)}, status=error.status, headers=error.headers)
    if isinstance(error, InputError):
        return web.json_response({"error": str(error)}, status=400)
    if isinstance(error, web.HTTPException):
        allowed = {name: value for name, value in error.headers.items() if name == "Allow"}
        return web.json_response({"error": error.reason}, status=error.status, headers=allowed)
    # An exception's message may quote a row. Its frames cannot.
    _log.error("%s at\n%s", type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
    return web.json_response({"error": "the model could not answer. The server's log shows where."}, status=500)


class Endpoints:
    def __init__(self, guard: Guard, largest_body: int = LARGEST_BODY) -> None:
        self._guard, self._release, self._largest_body = guard, guard.release, largest_body
        self._codec, self._worker = Codec(guard.release), ThreadPoolExecutor(1)

    def _caller(self, request: web.Request) -> Caller:
        return self._guard.callers.authenticate(request.headers.get("Authorization", ""))

    def _check_model(self, request: web.Request) -> None:
        named = request.match_info
        if (named["model"], named.get("version", self._release.version)) != (self._release.name, self._release.version):
            raise RefusedError(404, "this server has no such model or version")

    def _guarded(self, handler: Callable[[web.Request, Caller], Awaitable[web.Response]]) -> Handler:
        async def guarded(request: web.Request) -> web.Response:
            caller = None
            try:
                caller = self._caller(request)
                if "model" in request.match_info:
                    self._guard.authorise(caller, request.match_info["model"])
                    self._check_model(request)
                response = await handler(request, caller)
            except Exception as error:
                response = _error_response(error)
            self._guard.record(caller, response.status)
            return response

        return guarded

    async def _live(self, _: web.Request) -> web.Response:
        return web.json_response({"live": True})

    async def _ready(self, request: web.Request) -> web.Response:
        if "model" in request.match_info:
            self._check_model(request)
        problem = {}
        try:
            await self._guard.check_ready()
        except RefusedError as error:
            problem = {"error": str(error)}
        # The protocol's text calls the server's readiness `live`.
        named = {"name": self._release.name} if "model" in request.match_info else {"live": not problem}
        return web.json_response({**named, "ready": not problem, **problem}, status=503 if problem else 200)

    async def _server_metadata(self, _: web.Request, caller: Caller) -> web.Response:
        return web.json_response({"name": "privreg", "version": version("privreg"), "extensions": []})

    async def _model_metadata(self, _: web.Request, caller: Caller) -> web.Response:
        return web.json_response(self._codec.metadata())

    async def _metrics(self, _: web.Request, caller: Caller) -> web.Response:
        if not caller.metrics:
            raise RefusedError(403, "you may not read the metrics")
        return web.Response(body=generate_latest(self._guard.metrics), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _body(self, request: web.Request) -> bytes:
        if "Inference-Header-Content-Length" in request.headers or "Content-Encoding" in request.headers:
            raise RefusedError(415, "send plain JSON, with no binary tensor data and no compression")
        try:
            async with asyncio.timeout(_SECONDS_FOR_A_BODY):
                return await request.read()
        except web.HTTPRequestEntityTooLarge:
            raise RefusedError(413, f"the body is over {self._largest_body} bytes. Send fewer rows at once.") from None
        except OSError:
            raise RefusedError(408, f"the body did not arrive whole within {_SECONDS_FOR_A_BODY} s") from None

    def _answer(self, query: Query, caller: Caller) -> str:
        self._guard.watch(caller, query.rows)
        return json.dumps(self._codec.write(query, self._release.model.outputs(query.rows)), allow_nan=False)

    async def _infer(self, request: web.Request, caller: Caller) -> web.Response:
        query = self._codec.read(await self._body(request))
        await self._guard.admit(caller, query.count)
        return web.json_response(text=await asyncio.wrap_future(self._worker.submit(self._answer, query, caller)))

    def _application(self) -> web.Application:
        @web.middleware
        async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
            try:
                return await handler(request)
            except Exception as error:
                return _error_response(error)

        routes = [
            web.get("/v2/health/live", self._live),
            web.get("/v2/health/ready", self._ready),
            web.get("/v2", self._guarded(self._server_metadata)),
            web.get("/v2/", self._guarded(self._server_metadata)),
            web.get("/metrics", self._guarded(self._metrics)),
        ]
        for model in ("/v2/models/{model}", "/v2/models/{model}/versions/{version}"):
            routes += [
                web.get(model, self._guarded(self._model_metadata)),
                web.get(f"{model}/ready", self._ready),
                web.post(f"{model}/infer", self._guarded(self._infer)),
            ]
        application = web.Application(client_max_size=self._largest_body, middlewares=[errors_as_json])
        application.add_routes(routes)
        return application

    @asynccontextmanager
    async def listening(self, host: str, port: int, tls: ssl.SSLContext | None = None) -> AsyncIterator[str]:
        """Gives the server's address."""
        await self._guard.check_ready()
        runner = web.AppRunner(self._application(), access_log=None, logger=_http_log, auto_decompress=False)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port, ssl_context=tls).start()
            yield f"http{'s' if tls else ''}://{f'[{host}]' if ':' in host else host}:{runner.addresses[0][1]}"
        finally:
            await runner.cleanup()
            self._worker.shutdown()


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def transport(host: str, certificate: Path | None, key: Path | None, *, plain_http: bool) -> ssl.SSLContext | None:
    """Tokens and rows leave this machine unencrypted only where the operator says so."""
    if not certificate and not key:
        if plain_http or _is_loopback(host):
            return None
        raise InputError(
            f"{host or 'every address'}: is not loopback, so tokens and rows would cross the network unencrypted",
            "Give --certificate and --key, or --plain-http where a proxy or mesh provides TLS.",
        )
    if not certificate or not key or plain_http:
        raise InputError("--certificate and --key go together, and not with --plain-http")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(certificate, key)
    except OSError as error:
        raise InputError(f"{certificate}, {key}: are not a TLS certificate and its key ({error.strerror})") from error
    return context


def serve(
    guard: Guard, *, host: str, port: int, tls: ssl.SSLContext | None = None, largest_body: int = LARGEST_BODY
) -> None:
    """Until SIGINT or SIGTERM, after which the requests under way are finished."""

    async def run() -> None:
        stop, release = asyncio.Event(), guard.release
        for number in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with Endpoints(guard, largest_body).listening(host, port, tls) as address:
            _log.info("Serving %s/v2/models/%s with %s", address, release.name, release.outputs)
            await stop.wait()

    asyncio.run(run())
