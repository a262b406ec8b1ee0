"""Vertex AI's ModelService over gRPC, with Google's own message types and the rules that their comments state."""

import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import grpc
from google.cloud import aiplatform_v1 as api
from google.cloud.aiplatform_v1.services.model_service.transports import ModelServiceGrpcTransport
from google.longrunning.operations_pb2 import Operation

PARENT = "projects/fleet/locations/europe-west4"
PAGE = 2
Code = grpc.StatusCode


class Refusal(Exception):
    pass


def require(holds, code=Code.INVALID_ARGUMENT):
    if not holds:
        raise Refusal(code)


def check_labels(labels):
    require(len(labels) <= 64)
    for key, value in labels.items():
        require(re.fullmatch("[a-z][a-z0-9_-]{0,62}", key) and re.fullmatch("[a-z0-9_-]{0,63}", value))


def page(response, field, rows, request):
    end = int(request.page_token or 0) + PAGE
    return response(**{field: rows[end - PAGE : end]}, next_page_token=str(end) if end < len(rows) else "")


def ordered(models, request):
    """No order is promised unless it is asked for, so this takes the worst: the most often updated come first."""
    require(request.order_by in ("", "create_time"))
    return models if request.order_by else sorted(models, key=lambda model: -len(model.etag))


class Service:
    def __init__(self):
        self.versions, self.model_labels, self.evaluations = {}, {}, {}

    def version(self, name):
        model, _, wanted = name.partition("@")
        for version in self.versions.get(model, []):
            if (wanted or "default") in (version.version_id, *version.version_aliases):
                return version
        raise Refusal(Code.NOT_FOUND)

    def shown(self, version):
        """A model's labels and its version's are returned merged."""
        labels = self.model_labels[version.name.partition("@")[0]] | dict(version.labels)
        return api.Model(version, labels=labels)

    def UploadModel(self, request):
        model = api.Model(request.model)
        require(request.parent == PARENT, Code.PERMISSION_DENIED)
        require(model.display_name and bool(model.artifact_uri) == bool(model.container_spec.image_uri))
        require(all(re.fullmatch("[a-z][a-zA-Z0-9-]{0,126}[a-z0-9]", alias) for alias in model.version_aliases))
        check_labels(model.labels)
        if not (path := request.parent_model):
            require(re.fullmatch("[a-z_][a-z0-9_-]{0,62}", request.model_id))
            require((path := f"{PARENT}/models/{request.model_id}") not in self.versions, Code.ALREADY_EXISTS)
            self.versions[path], self.model_labels[path], model.labels = [], dict(model.labels), {}
            model.version_aliases.append("default")
        for earlier in self.versions[path]:
            earlier.version_aliases = [each for each in earlier.version_aliases if each not in model.version_aliases]
        model.version_id = str(len(self.versions[path]) + 1)
        model.name, model.etag = f"{path}@{model.version_id}", "e"
        self.versions[path].append(model)
        operation = Operation(name=f"{path}/operations/1", done=True)
        response = api.UploadModelResponse(model=path, model_version_id=model.version_id)
        operation.response.Pack(api.UploadModelResponse.pb(response))
        return operation

    def ListModels(self, request):
        require(request.parent == PARENT, Code.PERMISSION_DENIED)
        require(match := re.fullmatch('(?:display_name="([^"]+)")?', request.filter))
        rows = [api.Model(self.shown(self.version(path)), name=path) for path in self.versions]
        rows = [row for row in rows if match[1] in (None, row.display_name)]
        return page(api.ListModelsResponse, "models", ordered(rows, request), request)

    def ListModelVersions(self, request):
        rows = [self.shown(version) for version in self.versions[request.name]]
        return page(api.ListModelVersionsResponse, "models", ordered(rows, request), request)

    def GetModel(self, request):
        return self.shown(self.version(request.name))

    def UpdateModel(self, request):
        version = self.version(request.model.name)
        require(request.update_mask.paths == ["labels"])
        require(request.model.etag in ("", version.etag), Code.ABORTED)
        check_labels(request.model.labels)
        if "@" in request.model.name:
            version.labels, version.etag = dict(request.model.labels), version.etag + "e"
        else:
            self.model_labels[request.model.name] = dict(request.model.labels)
        return self.shown(version)

    def ImportModelEvaluation(self, request):
        require(request.model_evaluation.metrics_schema_uri)
        self.evaluations.setdefault(self.version(request.parent).name, []).append(request.model_evaluation)
        return request.model_evaluation

    def ListModelEvaluations(self, request):
        rows = self.evaluations.get(self.version(request.parent).name, [])
        return page(api.ListModelEvaluationsResponse, "model_evaluations", rows, request)


def handler(service, method):
    def call(request, context):
        try:
            reply = getattr(service, method)(request)
        except Refusal as refusal:
            context.abort(refusal.args[0], f"{method}: {refusal.args[0].name}")
        return reply.SerializeToString() if isinstance(reply, Operation) else type(reply).serialize(reply)

    return grpc.unary_unary_rpc_method_handler(call, getattr(api, f"{method}Request").deserialize)


@contextmanager
def serve():
    """The service, and an official client that has no credentials and speaks only to it."""
    service, server = Service(), grpc.server(ThreadPoolExecutor(1))
    handlers = {method: handler(service, method) for method in vars(Service) if method[0].isupper()}
    name = "google.cloud.aiplatform.v1.ModelService"
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, handlers)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
            yield service, api.ModelServiceClient(transport=ModelServiceGrpcTransport(channel=channel))
    finally:
        server.stop(None)
