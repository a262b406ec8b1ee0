"""The official clients against scripted servers, which answer as Amazon and Google say that they do."""

import http.client
import json
import ssl
from urllib.parse import parse_qsl, urlsplit

import pytest
import stores

from privreg import storage
from privreg.errors import InputError

AT = {"s3": stores.s3_at, "gs": stores.gcs_at}


def query(request):
    return dict(parse_qsl(urlsplit(request.path).query))


def s3_error(request, status, code):
    return status, b"" if request.command == "HEAD" else f"<Error><Code>{code}</Code></Error>".encode()


def described(generation):
    return 200, json.dumps({"name": "a", "generation": generation}).encode()


def test_a_public_object_is_not_read_from_googles_cache():
    directives = set()

    def answer(request, body):
        directives.add(request.headers["Cache-Control"])
        if query(request).get("alt") != "media":
            return described("2")
        return 200, b"revoked: [old.pub]" if query(request).get("generation") == "2" else b"revoked: []"

    with stores.answering(answer) as port, stores.gcs_at(port):
        assert storage.read(storage.locate("gs://models/a")) == b"revoked: [old.pub]"
    assert directives == {"no-cache, no-store"}


@pytest.mark.parametrize(("afterwards", "problem"), [(described("2"), "was replaced"), (None, "no such file")])
def test_a_generation_that_is_gone_is_a_missing_file_only_if_none_follows(afterwards, problem):
    live = [described("1")]

    def answer(request, body):
        if query(request).get("alt") == "media":
            live[0] = afterwards or stores.gcs_error(404)
            return stores.gcs_error(404)
        return (200, b"{}") if "prefix" in query(request) else live[0]

    with stores.answering(answer) as port, stores.gcs_at(port), pytest.raises(InputError, match=problem) as caught:
        storage.read(storage.locate("gs://models/a"))
    assert isinstance(caught.value, storage.StoreError) == bool(afterwards)


@pytest.mark.parametrize("use", [storage.read, lambda path: storage.replace(path, b"1")])
def test_a_gcs_that_throttles_is_not_called_silent(use, monkeypatch):
    with stores.answering(lambda *request: stores.gcs_error(429)) as port, stores.gcs_at(port):
        monkeypatch.setattr("privreg.storage.gcs.RETRY_SECONDS", 0.001)
        with pytest.raises(storage.StoreError, match="kept answering 429"):
            use(storage.locate("gs://models/a"))


@pytest.mark.parametrize(
    ("status", "code", "problem"),
    [(400, "ExpiredToken", r"denied \(ExpiredToken\)"), (403, "AccessDenied", "denied"), (404, "404", "answered 404")],
)
def test_a_bare_status_from_s3_is_not_a_missing_file(status, code, problem):
    with (
        stores.answering(lambda request, body: s3_error(request, status, code)) as port,
        stores.s3_at(port),
        pytest.raises(storage.StoreError, match=problem),
    ):
        storage.locate("s3://models/a").is_file()


def test_s3_is_asked_only_for_prefixes_that_a_directory_bucket_takes():
    def answer(request, body):
        if request.command == "HEAD":
            return 404, b""
        taken = query(request)["prefix"].endswith("/")
        return (200, b"<ListBucketResult/>") if taken else s3_error(request, 400, "InvalidRequest")

    with stores.answering(answer) as port, stores.s3_at(port):
        assert not storage.locate("s3://models/run/verdict.json").exists()


@pytest.mark.parametrize("scheme", AT)
def test_a_tls_error_during_a_download_is_a_fault_of_the_store(scheme, monkeypatch):
    data, read = bytes(1234), http.client.HTTPResponse.read

    def broken(response, *size):
        if response.length == len(data):
            raise ssl.SSLError("bad record mac")
        return read(response, *size)

    def answer(request, body):
        if request.command == "HEAD":
            return 200, b""
        return (200, data) if scheme == "s3" or query(request).get("alt") == "media" else described("1")

    with stores.answering(answer) as port, AT[scheme](port):
        monkeypatch.setattr("privreg.storage.gcs.RETRY_SECONDS", 0.001)
        monkeypatch.setattr(http.client.HTTPResponse, "read", broken)
        with pytest.raises(storage.StoreError, match="did not answer"):
            storage.read(storage.locate(f"{scheme}://models/a"))


@pytest.mark.parametrize("scheme", AT)
def test_a_write_whose_answer_was_lost_is_not_someone_elses(scheme, monkeypatch):
    writes = []

    def answer(request, body):
        if request.command in ("PUT", "POST"):
            writes.append(b"mine" in body)
            if len(writes) == 1:
                raise ConnectionAbortedError
            return s3_error(request, 412, "PreconditionFailed") if scheme == "s3" else stores.gcs_error(412)
        if "prefix" in query(request):
            return 200, b"<ListBucketResult/>" if scheme == "s3" else b"{}"
        if request.command == "HEAD" or not writes:
            return 200 if writes else 404, b""
        return (200, b"mine") if scheme == "s3" or query(request).get("alt") == "media" else described("1")

    with stores.answering(answer) as port, AT[scheme](port):
        monkeypatch.setattr("time.sleep", lambda seconds: None)
        storage.create(storage.locate(f"{scheme}://models/a"), b"mine")
    assert writes == [True, True]


@pytest.mark.parametrize("scheme", AT)
def test_a_listing_goes_on_past_an_empty_page(scheme):
    pages = [(["run/a"], ["run/b/"]), ([], []), (["run/c"], ["run/d/"])]

    def answer(request, body):
        number = int(query(request).get("pageToken") or query(request).get("continuation-token") or 0)
        (keys, prefixes), more = pages[number], number + 1 < len(pages)
        if scheme == "gs":
            page = {"items": [{"name": key} for key in keys], "prefixes": prefixes}
            return 200, json.dumps(page | ({"nextPageToken": str(number + 1)} if more else {})).encode()
        parts = [
            *(f"<Contents><Key>{key}</Key></Contents>" for key in keys),
            *(f"<CommonPrefixes><Prefix>{prefix}</Prefix></CommonPrefixes>" for prefix in prefixes),
            f"<IsTruncated>true</IsTruncated><NextContinuationToken>{number + 1}</NextContinuationToken>" * more,
        ]
        return 200, f"<ListBucketResult>{''.join(parts)}</ListBucketResult>".encode()

    with stores.answering(answer) as port, AT[scheme](port):
        assert [path.name for path in storage.locate(f"{scheme}://models/run").iterdir()] == ["a", "b", "c", "d"]


def test_the_limit_on_one_upload_is_named():
    with (
        stores.answering(lambda request, body: s3_error(request, 400, "EntityTooLarge")) as port,
        stores.s3_at(port),
        pytest.raises(storage.StoreError, match="5 GB"),
    ):
        storage.replace(storage.locate("s3://models/a"), b"1")


def test_a_key_is_measured_in_bytes():
    with stores.gcs_with_preconditions() as bucket:
        storage.create(longest := bucket / ("é" * 512), b"1")
        with pytest.raises(storage.StoreError, match="over 1,024 bytes"):
            storage.create(bucket / f"{longest.name}a", b"1")
        assert list(bucket.iterdir()) == [longest]
