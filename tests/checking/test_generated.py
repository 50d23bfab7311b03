"""No right program is called wrong, and no wrong one right."""

import pytest
from checking.programs import name_for, programs

import descentlab as dl
from descentlab.checking.sources import function_in

PROGRAMS = list(programs())


def faults(chosen, folder):
    for number, (form, loss, ridge, mistake, source) in enumerate(chosen):
        (path := folder / f"program{number}.py").write_text(source)
        # With no sigmoid, a logistic gradient is a right linear one: only the teacher knows.
        is_told = number % 2 or str(mistake).startswith("missing")
        found = dl.check_gradient(function_in(path, "f"), loss=loss if is_told else None)
        wanted = "wrong" if mistake else "right", name_for(form, loss, mistake), loss
        if (found.verdict, found.mistake, found.loss) != wanted:
            yield form, ridge, wanted, bool(is_told), found.verdict, found.mistake, found.message


def test_a_sample(tmp_path):
    assert list(faults(PROGRAMS[::41], tmp_path)) == []


@pytest.mark.slow
@pytest.mark.parametrize("part", range(4))
def test_every_combination(part, tmp_path):
    assert len(PROGRAMS) > 2500
    assert list(faults(PROGRAMS[part::4], tmp_path)) == []
