import os

import pytest

from eros.apps.export.output import Folder, stream
from eros.core.errors import ErosError


def test_a_failure_leaves_the_earlier_file_and_no_other(tmp_path):
    (out := tmp_path / "out").write_text("earlier")
    with pytest.raises(KeyboardInterrupt), stream(out) as file:  # noqa: PT012
        file.write(b"half")
        raise KeyboardInterrupt
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"out": "earlier"}


def test_a_replaced_file_keeps_its_mode_and_the_link_that_names_it(tmp_path):
    (tmp_path / "real").touch(0o600)
    (tmp_path / "link").symlink_to("real")
    with stream(tmp_path / "link") as file:
        file.write(b"new")
    assert ((tmp_path / "real").read_text(), (tmp_path / "real").stat().st_mode & 0o777) == ("new", 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as end:
        with stream(pipe) as file:
            file.write(b"through")
        assert end.read() == b"through"


def test_a_folder_is_never_left_by_a_symbolic_link(tmp_path):
    (outside := tmp_path / "outside").mkdir()
    (outside / "a.md").write_text("theirs")
    folder = Folder(tmp_path / "out")
    (folder.root / "site").symlink_to(outside)
    (folder.root / "b.md").symlink_to(outside / "a.md")
    for attempt in lambda: folder.write("site/a.md", b"ours"), lambda: folder.remove("site/a.md"):
        with pytest.raises(ErosError, match="out/site is a file or a symbolic link"):
            attempt()
    folder.write("b.md", b"ours")
    assert {file.name: file.read_text() for file in outside.iterdir()} == {"a.md": "theirs"}


def test_removing_takes_the_folders_that_it_empties(tmp_path):
    folder = Folder(tmp_path)
    folder.write("site/a/b/c.md", b"")
    folder.write("site/d.md", b"")
    folder.remove("site/a/b/c.md")
    folder.remove("site/never.md")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["d.md", "site"]
