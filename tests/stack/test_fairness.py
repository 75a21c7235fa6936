"""One token's heavy use leaves room for another's, and large tables stream."""

import io
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import doxa
from doxa.codec import encode
from doxa.framework import documents
from doxa.framework.submission import Resources
from doxa.tables.write import FORMATS, to_csv
from doxa_gateway.slots import Slots
from tests import samples
from tests.running import until


@pytest.fixture(scope="module")
def other(stack):
    return doxa.Client(stack.url, stack.command("tokens", "add", "light-user").stdout)


def test_an_owner_cannot_take_the_last_slot_or_more_than_its_share():
    slots = Slots(4, each=2)
    taken = [slots.take(owner, wait=False) for owner in "aaabbcd"]
    assert taken == [True, True, False, True, False, True, False]
    waiter = threading.Thread(target=slots.take, args="d")
    waiter.start()
    slots.release("a")
    waiter.join(30)
    assert not waiter.is_alive() and not slots.take("e", wait=False)


def test_another_tokens_job_runs_while_every_worker_is_held(stack, other):
    heavy = stack.client.submit("clustering", **samples.endless())

    def running():
        started, done = (stack.events(f"shard {e}", job=heavy.id) for e in ("started", "done"))
        ended = [event["position"] for event in done]
        return {event["pid"] for event in started if event["position"] not in ended}

    def hold_both():
        busy = running()
        held = [process for process in stack.part("worker") if process.pid in busy]
        for process in held:
            process.suspend()
        if len(held) == 2 and running() == busy:
            return held
        for process in held:
            process.resume()
        return None

    held = until(hold_both)
    try:
        assert other.run("loocv", **samples.estimates()).finding
        assert heavy.refresh().record["attempts"] == 1
    finally:
        for process in held:
            process.resume()
        heavy.cancel()


def test_fits_take_turns_and_leave_the_model_service_to_others(stack, other):
    model = other.fit("scaling", estimates=samples.estimates()["estimates"])
    given = samples.responses(iterations=12_000)
    with ThreadPoolExecutor(20) as pool:
        fits = [pool.submit(stack.client.fit, "clustering", **given) for _ in range(20)]
        until(lambda: any(fit.done() for fit in fits))
        assert stack.request("GET", "/readyz").status == 200
        assert len(other.predict(model, rows=[{"truth": 20}])) == 1
        assert not all(fit.done() for fit in fits)
    assert {fit.result().family for fit in fits} == {"clustering"}


def test_a_sweep_holds_its_vectors_once():
    given = samples.estimates(items=300)
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 300))).add_prefix("d")
    given["vectors"] = wide.assign(item=given["vectors"]["item"])

    def stored(penalties):
        submission = Resources(None, None).check("loocv", given | {"sweep": {"penalty": penalties}})
        return len(encode(submission.study))

    assert stored(list(range(1, 21))) < 2.5 * stored([1])


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_table_in_chunks_is_written_as_the_whole(suffix):
    table = pd.DataFrame({"name": ["a", None, "=b", "c", None], "x": [1, np.nan, 3, 4, 5.5]})
    write = FORMATS[suffix][1]
    whole, chunked = (b"".join(write(c)) for c in ([table], [table[:1], table[1:2], table[2:]]))
    if suffix == "parquet":
        pd.testing.assert_frame_equal(pd.read_parquet(io.BytesIO(chunked)), table)
    else:
        assert chunked == whole


def test_a_result_of_several_chunks_downloads_whole_in_every_form(stack):
    people = documents.CHUNK_CELLS // 2 + 1000
    rng = np.random.default_rng(0)
    sample = pd.DataFrame({"participant": range(people), "group": rng.choice(["a", "b"], people)})
    targets = [{"variable": "group", "category": name, "proportion": 0.5} for name in "ab"]
    job = stack.client.submit("raking", respondents=sample, targets=targets)
    expected = doxa.run("raking", respondents=sample, targets=targets).tables["weights"]
    pd.testing.assert_frame_equal(job.result().tables["weights"], expected)

    def download(name):
        return stack.request("GET", f"/v1/jobs/{job.id}/{name}").data

    assert download("result/weights.csv") == to_csv(expected)
    assert pd.read_parquet(io.BytesIO(download("result/weights.parquet"))).equals(expected)
    assert download("result/weights.json").count(b"},{") == people - 1
    files = zipfile.ZipFile(io.BytesIO(download("result.zip?report=false")))
    assert files.read("weights.csv") == to_csv(expected)
    job.delete()
