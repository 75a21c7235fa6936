import numpy as np
import pytest

from doxa.analyses.estimation.models import ensemble, joint
from doxa.analyses.estimation.models.catalogue import METHODS
from doxa.analyses.estimation.models.design import Design, SquareDesign, design_of
from doxa.analyses.estimation.models.scaling import scaling_curve, scaling_regression
from doxa.analyses.estimation.models.series import Series, Stimuli
from doxa.analyses.estimation.models.unfit import UnfitError
from doxa.analyses.estimation.parameters import MODELS
from doxa.numerics.statistics import accuracy
from tests.estimation import plain

SHAPES = [(18, 4), (13, 20)]


def simulate(n, dimensions, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(n, dimensions))
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    belief = x @ rng.normal(size=dimensions)
    z = np.exp(3 + belief / 2 + rng.normal(0, 0.5, n))
    return x, z, 100 * np.exp(belief / 3 + rng.normal(0, 0.1, n))


def left_out(model, x, z, y, penalty=1.0, items=None):
    items = np.arange(len(y)) if items is None else items
    series = Series(Stimuli(z, x, [x.shape[1]], penalty), items, y[items, None])
    return METHODS[model].left_out(series)[:, 0]


def fit_scaling(function, z, y):
    return scaling_regression(function, z).fit(y)


def left_out_scaling(function, z, y):
    return scaling_regression(function, z).left_out(y)


def assert_agree(ours, theirs, y, tolerance=1e-6):
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance * y.std())


def truths(kind, rng, n=24):
    return {
        "usual": rng.uniform(5, 700, n),
        "years": rng.uniform(1950, 2020, n),
        "vast": np.geomspace(1e-6, 1e12, n),
        "outlier": np.append(rng.uniform(1, 100, n - 1), 1e9),
        "one zero": np.append(rng.uniform(1, 100, n - 1), 0),
        "ties and zeros": rng.integers(0, 8, n).astype(float),
    }[kind]


KINDS = ["usual", "years", "vast", "outlier", "one zero", "ties and zeros"]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("function", "degree"), [("linear", 1), ("cubic", 3)])
def test_polynomials_agree_with_exact_refits(kind, function, degree):
    rng = np.random.default_rng(1)
    z = truths(kind, rng, 14)
    y = np.log1p(z) + rng.normal(size=len(z))
    ours = left_out_scaling(function, z, y[:, None])[:, 0]
    assert_agree(ours, plain.refit(plain.polynomial(degree), z, y), y)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", ["logarithmic", "decreasing", "noise"])
def test_power_agrees_with_a_dense_search_in_each_fold(kind, shape):
    rng = np.random.default_rng(2)
    z = truths(kind, rng)
    signal = {"logarithmic": np.log1p(z), "decreasing": (1 + z) ** -0.3, "noise": 0 * z}[shape]
    y = signal / (signal.std() or 1) + rng.normal(0, 0.2, len(z))
    theirs = plain.refit(plain.power(0.01 if z.min() == 0 else -5), z, y)
    assert_agree(left_out_scaling("power", z, y[:, None])[:, 0], theirs, y, 1e-4)


@pytest.mark.parametrize("function", ["linear", "cubic", "power"])
def test_series_with_their_own_truths_are_fitted_as_if_alone(function):
    rng = np.random.default_rng(4)
    z = np.column_stack([truths(kind, rng) for kind in KINDS])
    y = np.log1p(z) + rng.normal(size=z.shape)
    together = left_out_scaling(function, z, y), fit_scaling(function, z, y)(z)
    for k in range(len(KINDS)):
        alone = scaling_regression(function, z[:, k])
        assert_agree(together[0][:, [k]], alone.left_out(y[:, [k]]), y)
        assert_agree(together[1][:, [k]], alone.fit(y[:, [k]])(z[:, k]), y)


@pytest.mark.parametrize(
    ("kind", "gamma", "theta", "delta"),
    [
        ("usual", -1010.51, 1035.95, 0.02),
        ("usual", 900, -3, 0.8),
        ("usual", 10, 400, -1.3),
        ("vast", 5, 2, 0.11),
        ("vast", 5, 2, -0.004),
        ("one zero", 3, 7, 0.4),
    ],
)
def test_power_recovers_exact_parameters(kind, gamma, theta, delta):
    z = truths(kind, np.random.default_rng(3))
    fitted = fit_scaling("power", z, (gamma + theta * z**delta)[:, None]).parameters()
    assert fitted == pytest.approx({"gamma": gamma, "theta": theta, "delta": delta}, rel=1e-5)


@pytest.mark.parametrize("function", ["linear", "cubic", "power"])
def test_reported_parameters_are_on_the_raw_truth(function):
    _, z, y = simulate(30, 3)
    fitted = fit_scaling(function, z, y[:, None])
    assert_agree(scaling_curve(fitted.parameters(), z), fitted(z)[:, 0], y)


@pytest.mark.parametrize(
    ("function", "z"),
    [
        ("linear", [1] * 9 + [2]),
        ("cubic", [1, 2, 3] * 3 + [4]),
        ("power", [1, 2] * 4 + [2, 3]),
        ("power", [0] + [1, 2, 2] * 3),
        ("power", range(-1, 9)),
    ],
)
def test_a_fold_that_cannot_be_fitted_is_declined(function, z):
    with pytest.raises(UnfitError):
        left_out_scaling(function, np.array(z, dtype=float), np.arange(10.0)[:, None])


@pytest.mark.parametrize("shape", [(40, 8), (25, 24), (37, 40)])
@pytest.mark.parametrize("missing", [0, 1, 6, 14])
@pytest.mark.parametrize("penalty", [1e-4, 1.0])
def test_belief_agrees_with_refits_whatever_is_missing(shape, missing, penalty):
    x, z, y = simulate(*shape)
    items = np.sort(np.random.default_rng(0).permutation(len(y))[missing:])
    fit = Series(Stimuli(z, x, [], penalty), items, y[items, None]).belief
    assert_agree(fit.left_out[:, 0], plain.refit(plain.ridge(penalty), x[items], y[items]), y)
    assert_agree(
        x @ fit.weights[:, 0] + fit.intercept, plain.ridge(penalty)(x[items], y[items], x), y
    )


def test_belief_takes_many_items_and_cues_of_any_size():
    x, z, y = simulate(2600, 3)
    x, items = x * [1, 1e4, 1e9], np.arange(2, 2600)
    theirs = plain.ridge(1)(x[3:], y[3:], x[2])
    assert_agree(left_out("belief", x, z, y, items=items)[0], theirs, y)


def test_belief_takes_many_missing_items():
    x, z, y = simulate(130, 70)
    theirs = plain.ridge(1)(x[61:], y[61:], x[60])
    assert_agree(left_out("belief", x, z, y, items=np.arange(60, 130))[0], theirs, y)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_tuned_penalty_agrees_with_nested_refits(shape):
    x, z, y = simulate(*shape)
    candidates = [plain.ridge(penalty) for penalty in np.geomspace(1e-3, 1e3, 19)]
    assert_agree(left_out("belief", x, z, y, None), plain.refit(plain.tuned(candidates), x, y), y)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("offset", [0, -100])
def test_sequential_models_agree_with_refits(shape, offset):
    x, z, y = simulate(*shape)
    y += offset
    for model, twin in [
        ("joint_cubic", plain.sequential(plain.polynomial(3), positive=False)),
        ("joint_power", plain.sequential(plain.power(), positive=True)),
    ]:
        assert_agree(left_out(model, x, z, y), plain.refit(twin, x, y), y, 1e-5)


@pytest.mark.parametrize("model", ["joint_cubic", "joint_power"])
def test_sequential_models_decline_a_single_binary_cue(model):
    x, z, y = simulate(20, 1)
    with pytest.raises(UnfitError, match="different values"):
        left_out(model, x, z, y)


@pytest.mark.parametrize("shape", SHAPES)
def test_joint_agrees_with_a_general_optimiser(shape):
    x, z, y = simulate(*shape)
    assert_agree(left_out("joint", x, z, y), plain.refit(plain.joint, x, y), y, 1e-4)


@pytest.mark.parametrize("seed", range(4))
def test_joint_reaches_an_optimum_on_the_edge(seed):
    x, _, y = simulate(30, 3, seed)
    x, y = x - x.mean(axis=0), y - np.quantile(y, 0.3)
    fit = joint.fit_joint(design_of(x), y, 0.1)
    theirs = plain.joint_objective(plain.fit_joint(x, y, 0.1), x, y, 0.1)
    assert plain.joint_objective(fit.theta, x, y, 0.1) <= theirs * (1 + 1e-5)


@pytest.mark.parametrize("offset", [0, -80])
def test_joint_takes_the_same_steps_in_either_coordinates(offset):
    x, _, y = simulate(16, 20)
    x[7] = x[2]
    square, y = design_of(x).without([5]), np.delete(y + offset, 5)
    assert isinstance(square, SquareDesign)
    np.testing.assert_allclose(design_of(x).rows[:, 1:].var(axis=0).sum(), x.var(axis=0).sum())
    ours, theirs = (joint.fit_joint(design, y, 1) for design in (square, Design(square.rows)))
    np.testing.assert_allclose(ours.theta, theirs.theta, atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_joint_skips_no_range_that_holds_the_optimum(seed, monkeypatch):
    x, z, y = simulate(20, 3, seed)
    y = np.random.default_rng(seed).permutation(y) ** 3
    pruned = left_out("joint", x, z, y)
    monkeypatch.setattr(joint.JointFit, "floor", lambda *_: 0)
    assert_agree(pruned, left_out("joint", x, z, y), y)


def simulate_errors(delta, seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(120, 30))
    belief = x @ rng.normal(size=30)
    eta = belief / np.abs(belief).max() * min(2.5, 0.95 / max(abs(delta), 1e-9))
    y = 100 * (1 + delta * eta) ** (1 / delta)
    return x, np.empty(0), y + rng.normal(0, 0.1 * y.std(), 120)


@pytest.mark.parametrize("delta", [-0.5, 0.3, 1.8])
def test_joint_recovers_the_exponent_and_beats_the_other_models(delta):
    x, z, y = simulate_errors(delta, 0)
    assert joint.fit_joint(design_of(x), y, 1).delta == pytest.approx(delta, abs=0.15)
    r2 = {
        model: accuracy(y, left_out(model, x, z, y))[1]
        for model in ("joint", "belief", "joint_cubic", "joint_power")
    }
    assert max(r2, key=r2.get) == "joint"


def test_joint_loses_nothing_to_belief_errors_alone():
    x, z, y = simulate_errors(1, 0)
    ours, belief = (accuracy(y, left_out(model, x, z, y))[1] for model in ("joint", "belief"))
    assert ours > belief - 0.001


@pytest.mark.parametrize("shape", SHAPES)
def test_exemplar_agrees_with_nested_refits(shape):
    x, z, y = simulate(*shape)
    unit = ((x[:, None] - x) ** 2).sum(axis=2).mean()
    candidates = [plain.exemplar(c / unit) for c in np.geomspace(1, 512, 19)]
    assert_agree(left_out("exemplar", x, z, y), plain.refit(plain.tuned(candidates), x, y), y)


@pytest.mark.parametrize("shape", [*SHAPES, (20, 80)])
def test_mapping_agrees_with_refits(shape):
    x, z, y = simulate(*shape)
    y, cues = np.round(y / 10), (x > np.median(x, axis=0)).astype(float)
    assert_agree(left_out("mapping", x, z, y), plain.refit(plain.mapping, cues, y), y)


def test_best_agrees_with_nested_refits():
    x, z, y = simulate(11, 6)
    kernels = list(ensemble.candidate_kernels(x, [6], z))
    twin = plain.ensemble(kernels, ensemble.PENALTIES, ensemble.TEMPER)
    assert_agree(left_out("best", x, z, y), plain.refit(twin, np.arange(11), y), y)


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("penalty", [1.0, None])
def test_no_prediction_depends_on_its_own_estimate(model, shape, penalty):
    x, z, y = simulate(*shape, seed=5)
    before = left_out(model, x, z, y, penalty)
    for item, estimate in [(z.argmax(), 1.0), (3, 5000.0)]:
        changed = y.copy()
        changed[item] = estimate
        after = left_out(model, x, z, changed, penalty)
        assert_agree(after[item], before[item], y, 1e-7)
        assert not np.allclose(after, before)


def test_joint_keeps_a_prediction_near_its_pole_in_reach():
    x, z, y = simulate(18, 4)
    x[y.argmax()] *= 3
    theirs = plain.refit(plain.joint, x, y)[y.argmax()]
    ours = left_out("joint", x, z, y)[y.argmax()]
    assert theirs > 10 * y.max()
    assert ours == np.sort(y)[-2]


def test_joint_extrapolates_where_it_is_sure():
    x = np.append(np.linspace(-20, 8, 39), 13)[:, None]
    y = (1 - x[:, 0] / 20) ** -2
    assert y[-1] > 2 * y[-2]
    assert left_out("joint", x, x, y, 1e-3)[-1] == pytest.approx(y[-1], rel=1e-3)
