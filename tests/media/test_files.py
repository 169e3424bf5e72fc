import resource

import pytest

from edgeretina.errors import OutputError
from edgeretina.media.files import replacing, write_atomically


def test_makes_folders_and_replaces(tmp_path):
    path = tmp_path / "new" / ("n" * 255)
    write_atomically(path, b"first")
    write_atomically(path, b"second")
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"second"]


def test_a_write_that_runs_out_of_room_keeps_the_old_file(tmp_path):
    path = tmp_path / "mask.png"
    path.write_bytes(b"whole")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(OutputError, match=r"mask\.png cannot be written: File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
        try:
            write_atomically(path, bytes(1000))
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"whole"]


def test_an_interrupted_write_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "clip.webm") as partial:
        partial.write_bytes(b"half")
        assert not (tmp_path / "clip.webm").exists()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
