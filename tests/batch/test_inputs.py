from pathlib import Path

import pytest

from edgeretina.batch.inputs import find_inputs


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


def test_no_run_reads_another_runs_output(make):
    make("in/a.jpg", "in/out/results.jsonl", "in/out/vessels/a.png", "in/out/overlays/a.jpg", "in/disc/b.jpg")
    assert [item.source for item in find_inputs(["in"])] == ["in/a.jpg", "in/disc/b.jpg"]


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
