import re
import stat

import psutil
import pytest
import redis
import urllib3

import doxa
from doxa.server.tokens import default_token
from tests import samples


def test_every_api_route_needs_a_token(stack):
    paths = stack.request("GET", "/openapi.json", token="").json()["paths"]
    routes = [(m, p) for p in paths for m in paths[p] if m != "parameters" and p != "/readyz"]
    assert len(routes) > 25
    for method, path in routes:
        for token in ("", "wrong", "ü"):
            answer = stack.request(method.upper(), re.sub(r"{\w+}", "x", path), token=token)
            assert answer.status == 401, path
    assert [stack.request("GET", p, token="").status for p in ("/healthz", "/readyz")] == [200, 200]


def test_the_inner_parts_need_the_secret(stack):
    for setting, path in (("DOXA_EMBEDDING_URL", "/v1/spaces"), ("DOXA_MODELS_URL", "/v1/models")):
        headers = {"Authorization": f"Bearer {stack.token}"}
        assert urllib3.request("GET", stack.setting(setting) + path, headers=headers).status == 401
    address = stack.setting("DOXA_REDIS_URL").partition("@")[2]
    with pytest.raises(redis.AuthenticationError):
        redis.Redis.from_url(f"redis://{address}", retry=None).ping()


def test_nothing_is_open_to_other_machines_or_users(stack):
    ours = {process.pid for process in stack.processes()}
    listening = [
        connection.laddr.ip
        for connection in psutil.net_connections()
        if connection.status == psutil.CONN_LISTEN and connection.pid in ours
    ]
    assert set(listening) == {"127.0.0.1"}
    for name in ("token", "secret", "stack.json", "redis", "store", "serve.log"):
        assert not (stack.home / name).stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO), name
    secret = stack.setting("DOXA_SECRET")
    assert not any(secret in " ".join(process.cmdline()) for process in stack.processes())


def test_a_named_token_sees_only_its_own_and_can_be_revoked(stack):
    token = stack.command("tokens", "add", "lab-b").stdout.strip()
    other = doxa.Client(stack.url, token)
    job = stack.client.submit("loocv", **samples.estimates()).wait()
    model = stack.client.fit("belief", **samples.estimates())

    assert not [*other.jobs(), *other.models()]
    for method, path in [
        *(("GET", f"/v1/jobs/{job.id}{end}") for end in ("", "/result", "/report", "/bundle.zip")),
        *(("POST", f"/v1/jobs/{job.id}/{action}") for action in ("cancel", "rerun")),
        ("DELETE", f"/v1/jobs/{job.id}"),
        ("GET", f"/v1/models/{model.id}"),
        ("POST", f"/v1/models/{model.id}/predict"),
        ("DELETE", f"/v1/models/{model.id}"),
    ]:
        claim = {"Doxa-Owner": "default"}
        assert stack.request(method, path, token=token, headers=claim).status == 404, path

    own = other.submit("loocv", **samples.estimates())
    assert own.id not in [job.id for job in stack.client.jobs()]
    files = [path for path in stack.home.rglob("*") if path.is_file()]
    assert not any(token.encode() in path.read_bytes() for path in files if path.exists())
    assert "lab-b" in stack.command("tokens", "list").stdout
    assert stack.command("tokens", "revoke", "lab-b").returncode == 0
    assert stack.request("GET", "/v1/jobs", token=token).status == 401

    replacement = stack.command("tokens", "add", "lab-b").stdout.strip()
    assert doxa.Client(stack.url, replacement).job(own.id).wait().state == "succeeded"


def test_logs_and_the_store_hold_no_more_than_they_need(stack):
    given = samples.estimates()
    table = given["estimates"].assign(IPAddress="unused-column-value")
    table["participant"] = "private-" + table["participant"]
    job = stack.client.submit("loocv", **given | {"estimates": table}).wait()
    with pytest.raises(doxa.InputError):
        stack.client.submit("loocv", **given | {"estimates": table.assign(truth="private-text")})
    log = (stack.home / "serve.log").read_text()
    assert stack.events("shard started", job=job.id)
    assert "private-" not in log
    assert stack.token not in log
    assert stack.setting("DOXA_SECRET") not in log
    stored = (stack.home / "store/jobs" / job.id / "inputs").read_bytes()
    assert b"private-sim0" in stored
    assert b"unused-column-value" not in stored


def test_the_homes_token_goes_to_no_other_address(stack, monkeypatch):
    monkeypatch.setenv("DOXA_HOME", str(stack.home))
    assert list(doxa.Client().jobs(state="queued", kind="raking")) == []
    assert not list(
        doxa.Client(f"{stack.url}/#token={stack.token}\n").jobs(kind="raking", state="queued")
    )
    for other in ("https://doxa.invalid", f"http://127.0.0.1:{stack.port + 1}"):
        with pytest.raises(doxa.InputError, match="DOXA_TOKEN"):
            doxa.Client(other)


def test_a_named_token_never_becomes_the_default_one(stack, monkeypatch):
    monkeypatch.setenv("DOXA_TOKEN", stack.command("tokens", "add", "exported").stdout)
    assert default_token() is None
    monkeypatch.setenv("DOXA_TOKEN", "doxa_chosen_by_an_operator")
    assert default_token() == "doxa_chosen_by_an_operator"
