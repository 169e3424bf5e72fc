import json
import unicodedata

import pytest

from edgeretina.batch.folder import open_output
from edgeretina.errors import OutputError


def always(line):
    return True


def never(line):
    return False


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def earlier_run(path, *also_listed):
    with open_output(path, never) as out:
        for file in (out.save("vessels/a.png", b"mask"), out.save("vessels/b.frames/0.png", b"mask"), *also_listed):
            out.append(json.dumps({"files": {"vessels": file}, "format_version": 1}).encode() + b"\n")


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        (["a", "a", "a-2", "a"], ["a", "a-2", "a-2-2", "a-3"]),
        (["b.v1", "b.v2"], ["b.v1", "b.v2"]),
        (["Eye", "eye"], ["Eye", "eye-2"]),
        (["é", unicodedata.normalize("NFD", "é")], ["é", unicodedata.normalize("NFD", "é-2")]),
        (["眼" * 85, "眼" * 84], ["眼" * 66, "眼" * 66 + "-2"]),
        (["", "..", "\udcff"], ["input", "input-2", "input-3"]),
    ],
)
def test_names_never_collide(tmp_path, wanted, expected):
    with open_output(tmp_path, never) as out:
        assert [out.reserve(name) for name in wanted] == expected


def test_names_avoid_files_that_no_run_wrote(tmp_path):
    (tmp_path / "vessels").mkdir()
    (tmp_path / "vessels" / "21.png").write_bytes(b"a data set's label")
    with open_output(tmp_path, always) as out:
        assert out.reserve("21") == "21-2"


def test_an_earlier_run_is_kept_unless_it_is_replaceable(tmp_path):
    earlier_run(tmp_path)
    with pytest.raises(OutputError, match="--overwrite"), open_output(tmp_path, never):
        pass
    assert files_in(tmp_path) == ["results.jsonl", "vessels/a.png", "vessels/b.frames/0.png"]


def test_replacing_removes_only_what_the_earlier_run_wrote(tmp_path):
    out = tmp_path / "out"
    earlier_run(out, "../outside.png", "notes.txt")
    for kept in (tmp_path / "outside.png", out / "notes.txt", out / "vessels" / "mine.png"):
        kept.write_bytes(b"mine")
    (out / "vessels" / ".left-by-a-kill.partial").touch()
    with open_output(out, always) as folder:
        assert [folder.reserve("a"), folder.reserve("b")] == ["a", "b"]
    assert files_in(tmp_path) == ["out/notes.txt", "out/results.jsonl", "out/vessels/mine.png", "outside.png"]


def test_an_input_is_never_removed(tmp_path):
    earlier_run(tmp_path)
    with pytest.raises(OutputError, match="both an input"), open_output(tmp_path, always, [tmp_path / "vessels/a.png"]):
        pass
    assert len(files_in(tmp_path)) == 3


def test_a_run_that_was_cut_short_says_so(tmp_path):
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path, never):
        raise KeyboardInterrupt
    assert files_in(tmp_path) == ["results.jsonl", "results.unfinished"]


def test_replacing_a_run_that_was_cut_short_removes_the_files_it_had_not_yet_listed(tmp_path):
    with pytest.raises(KeyboardInterrupt), open_output(tmp_path, never) as out:
        out.save("vessels/a.png", b"mask")
        raise KeyboardInterrupt
    with open_output(tmp_path, always) as out:
        assert out.reserve("a") == "a"
    assert files_in(tmp_path) == ["results.jsonl"]


def test_a_folder_in_use_is_refused_even_to_overwrite(tmp_path):
    with open_output(tmp_path, lambda line: True) as first:
        with pytest.raises(OutputError, match="in use"), open_output(tmp_path, lambda line: True):
            pass
        first.append(b"{}\n")
    assert (tmp_path / "results.jsonl").read_bytes() == b"{}\n"
