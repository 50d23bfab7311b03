import sys

from descentlab.checking.sources import function_at
from descentlab.support.user_code import load_function


def test_a_file_imports_its_neighbours_and_its_folder_is_searched_once(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", list(sys.path))
    (tmp_path / "beside_it.py").write_text("FACTOR = 3")
    (tmp_path / "mine.py").write_text("from beside_it import FACTOR\ndef f(x): return FACTOR * x")
    for load in (load_function, function_at) * 2:
        assert load(f"{tmp_path / 'mine.py'}:f")(2) == 6
    assert sys.path.count(str(tmp_path.resolve())) == 1
