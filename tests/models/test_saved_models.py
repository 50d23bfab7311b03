import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import descentlab as dl
from descentlab.models import saving

SAVED = Path(__file__).parent / "saved"
TRAINING = "x,g,y\n1,a,3\n2,a,5\n3,b,17\n4,b,19\n-99,a,0\n"


def frame(rows, levels, seed, centre=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(centre, 1, rows), "g": np.resize(list(levels), rows)})
    return table.assign(z=rng.normal(size=rows), y=table["x"] ** 2 + rng.normal(size=rows))


@pytest.fixture
def model(command):
    Path("train.csv").write_text(TRAINING)
    assert command("fit", "train.csv", "--missing", "-99", "--save", "model.json").status == 0
    return Path("model.json")


def test_predict_keeps_every_row_and_says_why_one_is_empty(model, command):
    Path("new.csv").write_text("who;G;x\n=1+1;b;0,5\nBo;c;1\nCy;a;\n;;\nDi;a;-99\nEd;a;-2\n")
    done = command("predict", model, "new.csv")
    rows = list(csv.DictReader(done.out.splitlines()))
    assert [row["who"] for row in rows] == ["'=1+1", "Bo", "Cy", "", "Di", "Ed"]
    assert [row["prediction"] and float(row["prediction"]) for row in rows] == [
        12,
        "",
        "",
        "",
        "",
        -3,
    ]
    assert rows[1]["note"] == "unseen category 'c' in 'g'"
    assert "3 rows, from row 3: missing value in 'x'" in done.err


def test_predict_on_one_column_with_a_gap_and_decimal_commas(tmp_path):
    (tmp_path / "new.csv").write_text("x\n1,5\n\n2,5\n")
    fit = dl.solve(dl.load(pd.DataFrame({"x": [0, 1], "y": [0, 2]})))
    assert_allclose(fit.predict(tmp_path / "new.csv"), [3, np.nan, 5])


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("g,x\nm,\nf,2\n", 2),
        ("id,x\na,1\nSmith J. Jr,\n", 2),
        ("id,x\na,1\nTotal,1\n", 2),
        ("id,x\n,\n", 1),
    ],
)
def test_predict_takes_no_row_for_a_footer(text, count, tmp_path):
    (tmp_path / "new.csv").write_text(text)
    fit = dl.solve(dl.load(pd.DataFrame({"x": [0, 1], "y": [0, 2]})))
    assert len(fit.predict(tmp_path / "new.csv")) == count


def test_a_model_remembers_how_its_columns_were_written(command):
    Path("old.csv").write_text("x;y\n1.500,5 kg;1\n2.500,5 kg;2\n3.500,5 kg;3\n")
    command("fit", "old.csv", "--save", "m.json")
    Path("new.csv").write_text("x\n2.500\n")
    assert dl.load_model("m.json").predict("new.csv") == pytest.approx([1.9995])
    Path("new.csv").write_text("x\n500 g\n")
    assert "'500 g' is not a finite number in kg" in command("predict", "m.json", "new.csv").err


def test_predict_names_a_column_that_is_absent(model, command):
    Path("new.csv").write_text("xx,g\n1,a\n")
    done = command("predict", model, "new.csv")
    assert (done.status, done.out) == (2, "")
    assert "'x'" in done.err


@given(
    degree=st.integers(1, 3),
    ridge=st.sampled_from([0, 0.2]),
    intercept=st.booleans(),
    scale=st.sampled_from(["standard", "none"]),
    levels=st.tuples(st.sampled_from(["c", "bc", "bcd"]), st.sampled_from(["b", "ab", "ce", "ae"])),
    new_rows=st.sampled_from([1, 2, 30]),
)
def test_a_saved_model_predicts_alike_and_updates_to_a_refit(
    degree, ridge, intercept, scale, levels, new_rows, tmp_path_factory
):
    options = {"degree": degree, "ridge": ridge, "intercept": intercept, "scale": scale}
    old, new = frame(25, levels[0], seed=1), frame(new_rows, levels[1], seed=2, centre=2)
    fit, file = dl.solve(dl.load(old, **options)), tmp_path_factory.mktemp("model") / "m.json"
    fit.save(file)
    restored = dl.load_model(file)
    assert_array_equal(restored.predict(old), fit.predict(old))
    updated, refit = restored.update(new), dl.solve(dl.load(pd.concat([old, new]), **options))
    assert list(updated.coefficients.index) == list(refit.coefficients.index)
    assert_allclose(
        [updated.intercept, *updated.coefficients],
        [refit.intercept, *refit.coefficients],
        1e-9,
        1e-11,
    )
    assert (updated.cost, updated.r2) == pytest.approx((refit.cost, refit.r2))


def test_update_with_arrays():
    fit = dl.solve(dl.regression([1, 2], [3, 5])).update([3, 4], [7, 10])
    assert_allclose(
        [fit.coefficients["x1"], fit.intercept], np.polyfit([1, 2, 3, 4], [3, 5, 7, 10], 1)
    )


def test_update_replaces_the_model_unless_told_where_to_save(model, command):
    before = model.read_bytes()
    Path("new.csv").write_text("y,g,x\n31,c,5\n")
    assert command("update", model, "new.csv", "--save", "other.json").status == 0
    assert model.read_bytes() == before
    got = command("update", model, "new.csv", "--json").json
    assert got["coefficients"] == pytest.approx({"x": 2, "g=b": 10, "g=c": 20})
    assert model.read_bytes() == Path("other.json").read_bytes()


@pytest.mark.parametrize("version", range(1, saving.VERSION + 1))
def test_a_model_of_every_format_version_still_opens(version):
    fit = dl.load_model(SAVED / f"version-{version}.json")
    assert_allclose(fit.predict(pd.DataFrame({"x": [10, -99], "g": ["b", "a"]})), [31, np.nan])
    if version < 3:  # that one holds a network, which cannot be updated
        more = fit.update(pd.DataFrame({"x": [5], "g": ["c"], "y": [31]}))
        assert more.coefficients["g=c"] == pytest.approx(20)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:150], "damaged"),
        (lambda _: "[]", "not a model"),
        (lambda text: text.replace('"version": 2', '"version": 99'), "version 99, which is newer"),
        (lambda text: text.replace('"centre"', '"men"'), "no 'centre'"),
        (lambda text: json.dumps(json.loads(text) | {"rows_used": 10**400}), "rows_used is too"),
        (lambda text: json.dumps(json.loads(text) | {"cost": 10**400}), "'cost' should"),
        (lambda text: text.replace('"g=b"', '"g=q"'), "do not match"),
        (lambda text: json.dumps(json.loads(text) | {"intercept": "one"}), "'intercept' should"),
        (lambda text: json.dumps(json.loads(text) | {"columns": 3}), "damaged"),
    ],
)
def test_a_damaged_or_newer_model_is_one_message(model, command, damage, words):
    model.write_text(damage(model.read_text()))
    done = command("predict", model, "train.csv")
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert words in done.err


def test_a_failed_save_leaves_the_old_file_whole(model, command, monkeypatch):
    def full_disk(_descriptor):
        raise OSError(28, "No space left on device")

    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert command("fit", "six-points", "--save", "train.csv").status == 2
    assert command("fit", "six-points", "--learning-rate", 9, "--save", model).status == 1
    monkeypatch.setattr("os.fsync", full_disk)
    assert "No space left" in command("fit", "six-points", "--save", model).err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_predicting_names_every_column_that_is_missing():
    fit = dl.solve(dl.load("students", "math score", ["reading score", "lunch"]))
    with pytest.raises(ValueError, match="lacks the columns 'reading score' and 'lunch'"):
        fit.predict(pd.DataFrame({"x": [1, 2], "y": [3, 4]}))


def test_a_loss_from_a_later_version_is_not_called_damage(tmp_path):
    file = tmp_path / "m.json"
    dl.solve(dl.load("six-points")).save(file)
    file.write_text(file.read_text().replace("squared", "gamma"))
    with pytest.raises(ValueError, match=r"cannot be used: its loss, 'gamma'.*Upgrade"):
        dl.load_model(file)
