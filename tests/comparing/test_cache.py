"""Only what has changed runs again, and nothing stale or damaged is ever used."""

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from pandas.testing import assert_frame_equal

import descentlab as dl
from descentlab.comparing.tuning_job import TuningJob

X = np.random.default_rng(0).normal(size=(30, 2))
TERMS = {"schedules": "constant", "steps": 40, "trials": 8}


@pytest.fixture
def ran(monkeypatch):
    """The optimisers that were really tuned."""
    names, run = [], TuningJob.run

    def counted(contest, advance):
        names.append(contest.contestant.optimizer.name)
        return run(contest, advance)

    monkeypatch.setattr(TuningJob, "run", counted)
    return names


def problem(shift=0.0, **options):
    return dl.regression(X, X @ [1, 2] + shift * X[:, 0] ** 2, **options)


def test_after_an_edit_only_the_edited_one_runs(ran, tmp_path):
    limit = [1.0]
    entered = {"mine": lambda rate: optax.chain(optax.clip(limit[0]), optax.sgd(rate)), "gd": "gd"}
    terms = TERMS | {"batch_size": 10, "seeds": 3, "cache": tmp_path}
    first, second = (dl.compare(problem(1, test_size=0.2), entered, **terms) for _ in range(2))
    assert (sorted(ran), len(second.cached)) == (["gd", "mine"], 2)
    for name in ("leaderboard", "trials", "curves"):
        assert_frame_equal(getattr(first, name), getattr(second, name))
    assert (first.verdict, first.script) == (second.verdict, second.script)
    assert_frame_equal(first.best.history, second.best.history)
    assert (first.best.params == second.best.params).all()
    limit[0] = 0.5
    dl.compare(problem(1, test_size=0.2), entered, **terms)
    assert ran[2:] == ["mine"]


@pytest.mark.parametrize(
    "change",
    [
        {"problem": problem(1e-9)},
        {"problem": problem(ridge=0.1)},
        {"steps": 41},
        {"trials": 9},
        {"tolerance": 1e-5},
        {"seed": 1},
        {"start": [0, 0, 1]},
        {"goal": 0.01},
        {"schedules": {"constant": "cosine"}},
        {"optimizers": dl.optimizer("gd", learning_rate=(0.1, 0.2))},
    ],
    ids=lambda change: next(iter(change)),
)
def test_whatever_bears_on_a_result_is_in_its_fingerprint(change, ran, tmp_path):
    terms = TERMS | {"problem": problem(), "optimizers": "gd", "cache": tmp_path}
    for own in (terms, terms | change, terms):
        dl.compare(**own)
    assert len(ran) == 2


def test_so_is_every_draw_of_a_random_start(ran, tmp_path):
    def start(shift):
        return lambda key: 1.0 + shift * float(jax.random.key_data(key)[1] == 7)

    for shift in (0, 1, 1):
        dl.compare(dl.objective(jnp.square, start(shift)), "gd", **TERMS, cache=tmp_path)
    assert len(ran) == 2


def test_a_damaged_or_misplaced_entry_is_run_again(ran, tmp_path):
    def race():
        return dl.compare(problem(), ["gd", "momentum"], **TERMS, cache=tmp_path).leaderboard.drop(
            columns="seconds"
        )

    right = race()
    one, other = tmp_path.iterdir()
    stored = one.read_bytes()
    flipped = stored[:-900] + bytes([stored[-900] ^ 1]) + stored[-899:]
    for count, damaged in enumerate([b"", stored[:500], flipped, other.read_bytes()], 3):
        one.write_bytes(damaged)
        assert_frame_equal(race(), right)
        assert len(ran) == count


def test_an_interrupted_suite_resumes(ran, monkeypatch, tmp_path):
    problems, run = {"first": problem(), "second": problem(1)}, TuningJob.run

    def interrupted(contest, advance):
        if contest.config.problem is problems["second"]:
            raise KeyboardInterrupt
        return run(contest, advance)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(TuningJob, "run", interrupted)
        dl.suite(problems, "gd", **TERMS, cache=tmp_path)
    suite = dl.suite(problems, "gd", **TERMS, cache=tmp_path)
    assert (len(ran), [len(race.cached) for race in suite.races.values()]) == (2, [1, 0])


@pytest.mark.slow
def test_an_edit_to_a_mask_or_to_one_branch_is_seen(ran, tmp_path):
    held = {"mask": True, "factor": 1.0}

    def mine(rate, stages=1):
        return optax.sgd(rate * (held["factor"] if stages == 2 else 1))

    entered = [
        dl.optimizer("adamw", weight_decay=0.1, mask=lambda params: held["mask"]),
        dl.optimizer(mine, stages=(1, 2)),
        {"undecayed": dl.optimizer("adamw", mask=lambda params: True)},
        {"plain": lambda rate: optax.sgd(float(rate))},
    ]
    for change in ({}, {}, {"mask": False}, {"factor": 2.0}):
        held |= change
        race = dl.compare(problem(), entered, **TERMS, cache=tmp_path)
    assert [ran.count(name) for name in ("adamw", "mine", "plain")] == [2, 2, 4]
    assert any("plain is not cached" in note for note in race.notes)


def test_a_file_is_no_cache(tmp_path):
    (path := tmp_path / "results").write_text("mine")
    with pytest.raises(ValueError, match="cache must be a folder"):
        dl.compare(problem(), cache=path)
