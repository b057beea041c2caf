import pytest

from relumax import InputError
from relumax.core.files import read_text, staged, write_text


@pytest.mark.parametrize("failure", [KeyboardInterrupt, ValueError])
def test_a_failed_write_leaves_the_folder_as_it_was(tmp_path, failure):
    target = tmp_path / "a.txt"
    target.write_text("old")
    with pytest.raises(failure), staged(target) as scratch:
        scratch.write_text("half")
        scratch.with_name("companion").write_text("half")
        raise failure
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("a.txt", "old")]


def test_replacing_keeps_permissions(tmp_path):
    target = tmp_path / "a.txt"
    target.write_text("old")
    target.chmod(0o640)
    write_text(target, "new")
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o640)


def test_text_is_limited_and_utf8(tmp_path):
    path = tmp_path / "a.txt"
    path.write_bytes(b"\xef\xbb\xbfabc")
    assert read_text(path, 6) == "abc"
    with pytest.raises(InputError, match="over the limit of 5"):
        read_text(path, 5)
    path.write_bytes("abc".encode("utf-16"))
    with pytest.raises(InputError, match="UTF-8"):
        read_text(path, 100)


def test_a_link_stays_and_its_target_is_written(tmp_path):
    (tmp_path / "far").mkdir()
    link = tmp_path / "link.txt"
    link.symlink_to("far/real.txt")
    for text in "first", "second":
        with staged(link) as scratch:
            scratch.write_text(text)
            scratch.with_name("companion").write_text(text)
        assert link.is_symlink() and (tmp_path / "far/real.txt").read_text() == text
        assert (tmp_path / "companion").read_text() == text
    assert [file.name for file in (tmp_path / "far").iterdir()] == ["real.txt"]


def test_a_circle_of_links_is_refused(tmp_path):
    (tmp_path / "a.txt").symlink_to("a.txt")
    with pytest.raises(InputError, match="not a writable file"):
        write_text(tmp_path / "a.txt", "new")
