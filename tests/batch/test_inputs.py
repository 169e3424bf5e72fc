from contextlib import suppress
from pathlib import Path

import pytest

from edgeretina.batch.folder import open_output
from edgeretina.batch.inputs import find_inputs
from edgeretina.batch.records import promise_line


@pytest.fixture
def make(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def touch(*names):
        for path in map(Path, names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()

    return touch


def test_a_folder_is_searched_in_order_without_its_clutter(make):
    make("in/b.JPG", "in/a b.png", "in/眼/c.MOV", "in/notes.txt")
    make("in/._b.JPG", "in/.DS_Store", "in/Thumbs.db", "in/__MACOSX/b.jpg", "in/.thumbnails/b.jpg")
    Path("in/眼/loop").symlink_to("..")
    found = [(item.source, item.name, item.is_stream) for item in find_inputs(["in"])]
    assert found == [("in/a b.png", "a b", False), ("in/b.JPG", "b", False), ("in/眼/c.MOV", "眼__c", True)]


def test_clutter_from_a_shell_pattern_is_passed_over(make):
    make("a.jpg", "._a.jpg", "Thumbs.db")
    assert [item.source for item in find_inputs(["._a.jpg", "Thumbs.db", "a.jpg"])] == ["a.jpg"]


def test_equal_names_in_two_folders_are_told_apart(make):
    make("anna/left.jpg", "ben/left.jpg")
    assert [item.name for item in find_inputs(["anna", "ben"])] == ["anna__left", "ben__left"]


@pytest.mark.parametrize("killed", [False, True])
def test_a_runs_output_is_not_read_back_but_the_users_own_files_beside_it_are(make, killed):
    make("in/disc/mine.jpg", "in/overlays/mine.png")
    with suppress(KeyboardInterrupt), open_output(Path("in"), lambda line: False) as out:
        files = [out.save(file, b"") for file in ("disc/a.png", "disc/b.frames/000000.png", "overlays/b.webm")]
        if killed:  # before the results name them
            raise KeyboardInterrupt
        out.append(b"".join(map(promise_line, files)))
    found = find_inputs(["in"], on_unknown=pytest.fail)
    assert [item.source for item in found] == ["in/disc/mine.jpg", "in/overlays/mine.png"]


def test_another_programs_results_hide_nothing(make):
    make("in/disc/a.jpg")
    Path("in/results.jsonl").write_bytes(b'{"format_version": 1, "files": ["disc/a.jpg"]}\n[]\n\xff')
    assert [item.source for item in find_inputs(["in"])] == ["in/disc/a.jpg"]


def test_an_empty_folder_is_a_failed_input(make):
    make("in/notes.txt")
    (item,) = find_inputs(["in"])
    assert item.error.startswith("in holds no photograph or video")


def test_live_sources_are_streams_shown_without_passwords():
    found = find_inputs(["0", "-", "rtsp://user:hunter2@127.0.0.1/eye"])
    assert [item.is_stream for item in found] == [True] * 3
    assert "hunter2" not in found[2].label + found[2].name


def test_a_numbered_folder_is_not_a_camera(make):
    make("12/left.jpg")
    assert [item.source for item in find_inputs(["12"])] == ["12/left.jpg"]
