import pytest

from descentlab.support.files import read_checked, write_checked


def test_a_checked_file_that_is_cut_short_or_copied_over_another_is_refused(tmp_path):
    one, other = tmp_path / "one", tmp_path / "other"
    write_checked(one, b"content")
    assert read_checked(one) == b"content"
    other.write_bytes(one.read_bytes())
    one.write_bytes(one.read_bytes()[:-1])
    for path in (one, other):
        with pytest.raises(ValueError, match="damaged"):
            read_checked(path)
