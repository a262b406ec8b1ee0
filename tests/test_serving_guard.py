"""Who gets in, and for how many rows."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from serving import redis_server
from serving_support import Client, Echo, array_request, served
from support import program

from privreg.contracts import policy
from privreg.contracts.document import sha256
from privreg.errors import AlreadyExistsError, InputError
from privreg.serving import allowance, callers
from privreg.serving.callers import Callers, add_caller
from privreg.serving.refusal import RefusedError
from privreg.serving.release import Release

RELEASE = Release("echo", "1", Echo())
DIGEST = sha256(b"secret")


def ask(client, rows=1):
    return client.infer(array_request(np.zeros((rows, 3))))


@pytest.fixture(autouse=True)
def prompt_edits(monkeypatch):
    monkeypatch.setattr(callers, "_SECONDS_BETWEEN_READS", 0)


@pytest.fixture(params=["memory", "redis"])
def store(request, tmp_path):
    if request.param == "memory":
        yield None
        return
    with redis_server(program("redis-server"), tmp_path) as (_, port):
        yield f"redis://127.0.0.1:{port}"


def test_without_a_known_token_only_health_answers(tmp_path):
    with served(RELEASE, tmp_path) as client:
        token = (tmp_path / "token").read_text()
        for header in (
            None,
            "Bearer",
            "Bearer wrong",
            f"Basic {token}",
            f"Bearer {sha256(token.encode())}",
            "Bearer é",
        ):
            client.headers["Authorization"] = header
            for response in (ask(client), *map(client.get, ("/v2", client.model, "/metrics"))):
                assert (response.status_code, response.headers["WWW-Authenticate"]) == (401, "Bearer")
                assert list(response.json()) == ["error"]
        assert all(
            client.get(f"{path}").ok for path in ("/v2/health/live", "/v2/health/ready", f"{client.model}/ready")
        )
        client.headers["Authorization"] = f"bearer {token}"
        assert ask(client).ok and client.metric("requests", caller="", status="401") == 24


def test_a_caller_gets_only_its_own_models(tmp_path):
    with served(RELEASE, tmp_path) as ann:
        bob = Client(ann.address, "echo", add_caller(tmp_path / "callers.yaml", "bob", models=["other"]))
        assert [answer.status_code for answer in (ask(bob), bob.get(bob.model), bob.get("/metrics"))] == [403] * 3
        assert bob.get("/v2/models/other").status_code == 404


def test_edits_to_the_callers_file_take_effect_and_a_broken_one_lets_nobody_in(tmp_path):
    with served(RELEASE, tmp_path) as client:
        good = (file := tmp_path / "callers.yaml").read_text()
        for text, status in [("callers: [", 503), (good, 200), ("callers: []", 401)]:
            file.write_text(text)
            assert ask(client).status_code == status


def test_the_rate_counts_rows_and_says_when_to_come_back(tmp_path, store):
    with served(RELEASE, tmp_path, redis=store, rate="10/year") as ann:
        assert [ask(ann, rows).status_code for rows in (11, 6, 5, 4, 1)] == [413, 200, 429, 200, 429]
        assert ann.metric("rows") == 10 and int(ask(ann).headers["Retry-After"]) > 3600
        bob = Client(
            ann.address, "echo", add_caller(tmp_path / "callers.yaml", "bob", models=["echo"], rate="10/second")
        )
        refused = next(response for _ in range(50) if not (response := ask(bob, 6)).ok)
        assert refused.status_code == 429 and int(refused.headers["Retry-After"]) <= 2
        time.sleep(int(refused.headers["Retry-After"]))
        assert ask(bob, 6).ok


def test_the_quota_counts_only_rows_that_were_admitted_and_can_be_raised(tmp_path, store):
    with served(RELEASE, tmp_path, redis=store, quota=10) as client:
        assert [ask(client, rows).status_code for rows in (6, 5, 4, 1)] == [200, 429, 200, 429]
        refused = ask(client)
        assert "lifetime quota" in refused.json()["error"] and refused.headers["Retry-After"]
        file = tmp_path / "callers.yaml"
        file.write_text(file.read_text().replace("quota: 10", "quota: 12"))
        assert [ask(client, rows).status_code for rows in (2, 1)] == [200, 429]


@pytest.mark.parametrize("limit", [{"quota": 20}, {"rate": "20/year"}])
def test_replicas_share_their_counts_and_a_restart_keeps_them(tmp_path, limit):
    with redis_server(program("redis-server"), tmp_path) as (_, port):
        url = f"redis://127.0.0.1:{port}/2"
        with (
            served(RELEASE, tmp_path, redis=url, **limit) as one,
            served(RELEASE, tmp_path, redis=url) as two,
            ThreadPoolExecutor(8) as pool,
        ):
            statuses = sorted(response.status_code for response in pool.map(ask, [one, two] * 20))
        assert statuses == [200] * 20 + [429] * 20
        with served(RELEASE, tmp_path, redis=url) as restarted:
            assert ask(restarted).status_code == 429


def test_nothing_is_answered_while_redis_hangs_or_is_down(tmp_path, monkeypatch, caplog):
    locked = ("--requirepass", "hunter2")
    with redis_server(program("redis-server"), tmp_path, 0, *locked) as (process, port):
        with pytest.raises(RefusedError, match="Redis"), served(RELEASE, tmp_path, redis=f"redis://127.0.0.1:{port}"):
            pass
        with served(RELEASE, tmp_path, redis=f"redis://:hunter2@127.0.0.1:{port}") as client:
            assert ask(client).ok
            with monkeypatch.context() as patch:
                patch.setattr(allowance, "_SECONDS_FOR_REDIS", 0.2)
                process.send_signal(signal.SIGSTOP)
                assert ask(client).status_code == 503
                process.kill()
                process.wait()
                assert ask(client).status_code == client.get("/v2/health/ready").status_code == 503
            assert client.get("/v2/health/live").ok
            with redis_server(program("redis-server"), tmp_path, port, *locked):
                assert ask(client).ok
    assert "Redis" in caplog.text and "hunter2" not in caplog.text


@pytest.mark.parametrize(
    "address", ["", ":hunter2@127.0.0.1", "http://:hunter2@127.0.0.1", "redis://:hunter2@127.0.0.1:x"]
)
def test_a_bad_redis_address_is_refused_and_not_quoted(address):
    with pytest.raises(InputError, match="redis://HOST") as error:
        allowance.Allowance("echo", address)
    assert "hunter2" not in str(error.value)


def test_answers_stop_when_the_verdict_expires(tmp_path, monkeypatch):
    last_day = datetime.now(UTC) + timedelta(days=1)

    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return last_day + timedelta(days=1)

    with served(Release("echo", "1", Echo(), expires_on=last_day.date().isoformat()), tmp_path) as client:
        assert ask(client).ok
        monkeypatch.setattr(policy, "datetime", Later)
        assert ask(client).status_code == 503 and "expired" in ask(client).json()["error"]
        assert client.get(f"{client.model}/ready").json()["ready"] is False


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_adding_a_caller_keeps_what_was_typed(tmp_path, encoding):
    typed = f"# Équipe\r\nCallers:\r\n- Name: 007  # Bond\r\n  token_sha256: {DIGEST.upper()}\r\n  models: no\r\n"
    (file := tmp_path / "callers.yaml").write_bytes(typed.encode(encoding))
    token = add_caller(file, "1e3", models=["1.10"], quota=0)
    text, known = file.read_text(encoding="utf-8"), Callers(file)
    assert "# Équipe" in text and "# Bond" in text and token not in text
    old, new = known.authenticate("Bearer secret"), known.authenticate(f"Bearer {token}")
    assert (old.name, old.models, new.name, new.models, new.quota) == ("007", ["no"], "1e3", ["1.10"], 0)
    with pytest.raises(AlreadyExistsError):
        add_caller(file, "007", models=["echo"])


@pytest.mark.parametrize(
    "typed", ["# Ask Ann first.", "# Ask Ann first.\ncallers:\n", "# Ask Ann first.\ncallers: []\n"]
)
def test_the_first_caller_can_go_in_a_file_that_has_none(tmp_path, typed):
    (file := tmp_path / "callers.yaml").write_text(typed)
    token = add_caller(file, "bob", models=["echo"])
    assert Callers(file).authenticate(f"Bearer {token}").name == "bob" and "Ask Ann" in file.read_text()


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("token_sha256: privreg_pasted-token", "SHA-256"),
        ("token: privreg_pasted-token", "not a known key"),
        (f"token_sha256: {DIGEST}, rate: fast", "600/minute"),
        (f"token_sha256: {DIGEST}, rate: 1/second;5/day", "600/minute"),
        (f"token_sha256: {DIGEST}, qouta: 5", "did you mean quota"),
        (f"token_sha256: {DIGEST}}}, {{name: b, token_sha256: {DIGEST}", "one token"),
    ],
)
def test_a_bad_callers_file_names_the_cause_and_quotes_no_token(tmp_path, entry, cause):
    (file := tmp_path / "callers.yaml").write_text(f"callers: [{{name: a, {entry}}}]")
    with pytest.raises(InputError, match=cause) as error:
        Callers(file)
    assert "pasted" not in str(error.value)
