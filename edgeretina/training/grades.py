"""Quality grades of real photographs, from a CSV with the columns `image`, `grade` and `reasons`."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from edgeretina.errors import InputError
from edgeretina.evaluation.tables import read_table
from edgeretina.simulate.scene import FAULTS

GRADES = ("good", "usable", "reject")


@dataclass(frozen=True)
class Grade:
    name: str
    reasons: tuple[str, ...]


def read_grades(path: Path, data_folder: Path) -> dict[Path, Grade]:
    """By the image's full path. The file names images as the index does, from `data_folder`."""
    grades = {}
    for line, cells in read_table(path, "image", "grade", optional=("reasons",)).items():
        grade = Grade(cells["grade"].lower(), tuple(cells.get("reasons", "").lower().split()))
        image = (data_folder / cells["image"].replace("\\", "/")).resolve()
        if grade.name not in GRADES or not set(grade.reasons) <= set(FAULTS):
            raise InputError(
                f"{path}, line {line}: a grade is one of {', '.join(GRADES)}; reasons are {' '.join(FAULTS)}."
            )
        if not image.is_file():
            raise InputError(f"{path}, line {line}: there is no file {image}.")
        grades[image] = grade
    return grades
