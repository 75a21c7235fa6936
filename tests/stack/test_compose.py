"""docker-compose.yml's own commands, environments and health checks, as plain processes."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import doxa
from tests import samples
from tests.running import free_port, program, started, until

FILE = Path(__file__).parents[2] / "docker-compose.yml"
SECRETS = {"DOXA_TOKEN": "a" * 48, "DOXA_SECRET": "b" * 48}


def compose_config(**environment):
    command = [program("docker-compose"), "--env-file", os.devnull, "--file", FILE, "config"]
    return subprocess.run(
        [*command, "--format", "json"], env=os.environ | environment, capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def services():
    config = compose_config(**SECRETS)
    assert config.returncode == 0, config.stderr
    return json.loads(config.stdout)["services"]


@pytest.mark.parametrize("missing", SECRETS)
def test_there_is_no_default_secret(missing):
    config = compose_config(**{name: value for name, value in SECRETS.items() if name != missing})
    assert config.returncode != 0
    assert missing in config.stderr


def test_only_the_gateway_is_published_and_nothing_runs_as_root(services):
    assert [name for name, service in services.items() if service.get("ports")] == ["gateway"]
    assert {service["user"] for service in services.values()} == {"10001:10001"}
    assert services["redis"]["image"].startswith("valkey/valkey:")


def test_each_setting_reaches_the_services_that_read_it():
    readers = {
        "DOXA_STORE_URL": ["gateway", "models", "worker"],
        "AWS_SECRET_ACCESS_KEY": ["gateway", "models", "worker"],
        "DOXA_WORD2VEC_URL": ["embedding"],
        "DOXA_MAX_UNFINISHED_JOBS": ["gateway"],
        "DOXA_CORS_ORIGINS": ["gateway"],
    }
    config = compose_config(**SECRETS, **dict.fromkeys(readers, "given"))
    services = json.loads(config.stdout)["services"]
    for setting, names in readers.items():
        assert {services[name]["environment"][setting] for name in names} == {"given"}


def test_the_declared_commands_run_a_job_and_a_model(services, tmp_path):
    ports = {port: free_port() for port in ("6379", "8000", "8001", "8002", "proxy")}

    def on_this_machine(name, command):
        """A container's addresses become loopback ports, and its folders those of its volumes."""
        volumes = {v["target"]: v["source"] for v in services[name]["volumes"]}

        def folder(match):
            path = tmp_path / volumes.get(match[0], name + match[0])
            path.mkdir(parents=True, exist_ok=True)
            return str(path)

        def translate(value):
            value = re.sub(r"[\w.]+:(\d{4})\b", lambda m: f"127.0.0.1:{ports[m[1]]}", value)
            return re.sub(r"^/data/\w+", folder, value)

        # The machine's own settings choose BLAS's kernels, and so the last digits.
        machine = {key: value for key, value in os.environ.items() if not key.startswith("DOXA_")}
        machine["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        # Docker gives every container the proxy of its host.
        machine |= {"http_proxy": f"http://127.0.0.1:{ports['proxy']}", "no_proxy": ""}
        declared = {k: translate(v) for k, v in services[name]["environment"].items() if v}
        return {"args": list(map(translate, command)), "env": machine | declared}

    def is_healthy(name):
        check = on_this_machine(name, services[name]["healthcheck"]["test"][1:])
        return subprocess.run(**check, capture_output=True).returncode == 0

    program("valkey-server")
    subprocess.run(
        **on_this_machine("redis-config", services["redis-config"]["command"]), check=True
    )
    lasting = ("redis", "embedding", "models", "gateway", "worker")
    assert set(services) == {"redis-config", *lasting}
    with contextlib.ExitStack() as running:
        for name in lasting:
            for needed in services[name].get("depends_on", {}).keys() & lasting:
                until(lambda needed=needed: is_healthy(needed))
            assert not is_healthy(name)
            how = on_this_machine(name, services[name]["command"])
            running.enter_context(started(how["args"], tmp_path / f"{name}.log", env=how["env"]))
        until(lambda: all(map(is_healthy, lasting)))
        client = doxa.Client(f"http://127.0.0.1:{ports['8000']}", SECRETS["DOXA_TOKEN"])
        result = client.run("loocv", **samples.estimates())
        samples.assert_same_tables(result, doxa.run("loocv", **samples.estimates()))
        assert len(client.predict(result.models["power"], rows=[{"truth": 20}])) == 1
