import numpy as np
import pandas as pd
import pytest

import doxa
from doxa import codec
from doxa.errors import ConflictError, InputError
from tests.estimation import plain
from tests.estimation.studies import study, vector_table


def items(*names, **columns):
    return pd.DataFrame({"item": names, **columns})


@pytest.mark.parametrize("participant", [None, "sim2"])
def test_belief_predicts_unseen_items(toy, participant):
    estimates = study(toy[1])
    model = doxa.fit(
        "belief", estimates=estimates, space=toy[0], participant=participant, penalty=1
    )
    rows = doxa.predict(codec.decode(codec.encode(model)), rows=items("Fat", "zzyzx", "leaf"))
    if participant:
        estimates = estimates[estimates["participant"] == participant]
    y = estimates.groupby("item")["estimate"].mean()
    x, new = (np.array([toy[1][word] for word in words]) for words in (y.index, ["fat", "leaf"]))
    np.testing.assert_allclose(rows["estimate"][[0, 2]], plain.ridge(1)(x, y.values, new), 1e-6)
    assert rows["method"].tolist() == ["variant", "missing", "exact"]
    assert rows.loc[1, ["estimate", "low", "high"]].isna().all()


def test_a_jobs_models_predict_as_fitted_ones_do(toy):
    estimates = pd.concat(study(toy[1], seed=k).assign(domain=f"d{k}") for k in (0, 1))
    given = {"estimates": estimates, "scale": "log"}
    models = doxa.run("loocv", **given, space=toy[0], penalty="auto").models
    rows = items("fat", "leaf", "fat", domain=["d1", "d0", "d0"], truth=[50, 60, 70])
    for name, model in [
        ("belief", doxa.fit("belief", **given, space=toy[0], penalty="auto")),
        ("power", doxa.fit("scaling", **given)),
    ]:
        predicted = doxa.predict(model, rows=rows)
        pd.testing.assert_frame_equal(doxa.predict(models[name], rows=rows), predicted)
        assert predicted["estimate"].between(50, 600).all()
        with pytest.raises(InputError, match="several domains"):
            doxa.predict(model, rows=rows.drop(columns="domain"))
        with pytest.raises(InputError, match="row 2: 'd9' is not a domain"):
            doxa.predict(model, rows=rows.assign(domain="d9"))


def test_a_changed_space_is_refused(toy, install):
    words, vectors = list(toy[1]), np.array(list(toy[1].values()))
    space = install("estimation-changing", words, vectors)
    model = doxa.fit("belief", estimates=study(toy[1]), space=space)
    assert model.summary["space"]["name"] == space
    install(space, words, -vectors)
    with pytest.raises(ConflictError, match="has changed"):
        doxa.predict(model, rows=items("fat"))


def test_own_vectors_come_with_the_fit_or_the_request(toy):
    vectors = vector_table(toy[1])
    model = doxa.fit("belief", estimates=study(toy[1]), vectors=vectors)
    new = vectors.head(1).assign(item="lard").iloc[:, ::-1]
    rows = doxa.predict(model, rows=items("fat", "lard"), vectors=new)
    assert rows["estimate"][0] == pytest.approx(rows["estimate"][1])
    with pytest.raises(InputError, match="lacks columns"):
        doxa.predict(model, rows=items("lard"), vectors=new.drop(columns="cue3"))
    with pytest.raises(InputError, match=r"Use 0\.967 or less"):
        doxa.predict(model, rows=items("fat"), level=0.99)


@pytest.mark.parametrize("dimensions", [5, 400])
def test_intervals_cover_their_share_of_new_items(dimensions):
    rng, names, covered = np.random.default_rng(0), [f"i{k}" for k in range(900)], []
    for _ in range(5):
        x = rng.normal(size=(900, dimensions)) * rng.uniform(0.3, 2, (900, 1))
        y = x @ rng.normal(size=dimensions) + rng.standard_t(4, 900)
        model = doxa.fit(
            "belief",
            estimates=items(*names[:299], participant=1, estimate=y[:299]),
            vectors=vector_table(dict(zip(names, x, strict=True))),
        )
        rows = doxa.predict(model, rows=items(*names[299:]))
        covered.append(((rows["low"] < y[299:]) & (y[299:] < rows["high"])).mean())
    assert 0.87 < np.mean(covered) < 0.93


def test_intervals_cover_their_share_of_real_items(data, web):
    rows = pd.read_csv(data / "estimates" / "judgments.csv", keep_default_na=False)
    means = rows.groupby(["domain", "item"], as_index=False)["estimate"].mean()
    folds, covered = np.random.default_rng(0).integers(4, size=len(means)), []
    for fold in range(4):
        model = doxa.fit("belief", estimates=means[folds != fold].assign(participant=1), space=web)
        held = means[folds == fold].reset_index()
        predicted = doxa.predict(model, rows=held)
        inside = held["estimate"].between(predicted["low"], predicted["high"])
        covered += inside[predicted["method"] != "missing"].tolist()
    assert 0.87 < np.mean(covered) < 0.93


@pytest.mark.parametrize(
    ("function", "law"),
    [
        ("linear", lambda z: 3 - 2 * z),
        ("cubic", lambda z: 1 + z - 0.01 * z**3),
        ("power", lambda z: 4 + 9 * z**0.3),
    ],
)
def test_scaling_predicts_its_law_and_flags_extrapolation(function, law):
    z, new = np.arange(2.0, 22), np.array([1, 2, 7.5, 21, 30])
    estimates = items(*z, participant=1, truth=z, estimate=law(z))
    model = codec.decode(codec.encode(doxa.fit("scaling", estimates=estimates, function=function)))
    rows = doxa.predict(model, rows=pd.DataFrame({"truth": new}))
    np.testing.assert_allclose(rows["estimate"], law(new), 1e-6)
    assert rows["extrapolated"].tolist() == [True, False, False, False, True]


def test_what_cannot_be_fitted_or_predicted_is_refused(toy):
    estimates = study(toy[1])
    with pytest.raises(InputError, match=r"row 3: -1\.0 is a value at which"):
        doxa.predict(
            doxa.fit("scaling", estimates=estimates), rows=pd.DataFrame({"truth": [1, -1]})
        )
    with pytest.raises(InputError, match="negative"):
        doxa.fit("scaling", estimates=estimates.assign(truth=-estimates["truth"]))
    with pytest.raises(InputError, match="no participant 'sim9'"):
        doxa.fit("scaling", estimates=estimates, participant="sim9")
    with pytest.raises(InputError, match="all the same"):
        doxa.fit("belief", estimates=estimates.assign(estimate=1), space=toy[0])
