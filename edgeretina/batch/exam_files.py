"""The names of an exam's files. They lie outside `exam`, since a search for inputs has to pass over them."""

from pathlib import Path

JSON, PAGE, CLIP = "exam.json", "report.html", "stabilised.webm"
KEYFRAMES, FUSED = ("keyframes/1", "keyframes/2"), "fused/fused"
ENDINGS = {
    "overlay": ".overlay.jpg",
    "picture": ".png",
    "vessels": ".vessels.png",
    "disc": ".disc.png",
    "artery_vein": ".artery_vein.png",
    "widths": ".widths.png",
}
# exam.json goes first and comes last, so where it lies, the exam is whole.
FILES = (JSON, PAGE, CLIP, *(stem + ending for stem in (*KEYFRAMES, FUSED) for ending in ENDINGS.values()))


def written_by_exam(folder: Path) -> list[Path]:
    """Nothing, unless an exam wrote pictures there. Its first is an overlay, so one that was killed counts too."""
    return [folder / name for name in FILES] if (folder / (KEYFRAMES[0] + ENDINGS["overlay"])).exists() else []
