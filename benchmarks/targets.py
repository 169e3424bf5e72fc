"""Export a model for every target and precision, score and time each, and write the table into docs/export.md.

    make build/toolchains/.ready && build/toolchains/bin/python benchmarks/targets.py

Exits with 1 if a target's Dice on any set is more than the budget under the float model's.
"""

import argparse
import functools
import importlib.util
import re
import sys
import tempfile
from pathlib import Path
from statistics import median

from edgeretina import Analyzer
from edgeretina.bench.device import device_facts
from edgeretina.bundle import Bundle
from edgeretina.evaluation.index import read_index
from edgeretina.export.export import FLOAT, VARIANTS, export_bundle
from edgeretina.export.parity import DICE_BUDGET
from edgeretina.export.source import find_checkpoint
from edgeretina.simulate import demo_clip

PAGE = Path(__file__).resolve().parent.parent / "docs/export.md"
SETS = ["DRIVE", "CHASE_DB1", "STARE", "HRF", "VEVIO"]
PASSES = 100


def load_scorer(path):
    spec = importlib.util.spec_from_file_location("score", path)
    scorer = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(scorer)
    # Decoding the photographs again for each target would take most of the time. This takes 2 GB instead.
    scorer.read_rgb, scorer.read_mask = functools.cache(scorer.read_rgb), functools.cache(scorer.read_mask)
    return scorer


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="live")
    parser.add_argument("--index", type=Path, default=Path("../shared/data/index.csv"))
    parser.add_argument("--scorer", type=Path, default=Path("../shared/tools/score.py"))
    arguments = parser.parse_args()
    scorer, frame = load_scorer(arguments.scorer), next(iter(demo_clip(1, (1920, 1080))))
    training_rows = [row for row in read_index(arguments.index) if row.split == "train"]

    lines = [["Target", "Precision", "MB", *SETS, "Frame, ms", "How it was verified"]]
    lines.append(["---"] * len(lines[0]))
    dice = {}
    with tempfile.TemporaryDirectory() as folder:
        export_bundle({"segmenter": find_checkpoint(arguments.model)}, Path(folder, "all"), VARIANTS, training_rows)
        bundle = Bundle.open(Path(folder, "all"))
        for variant in VARIANTS:
            figures, how = [""] * (len(SETS) + 1), "Converted; **not run**"
            if variant.backend:
                analyzer = Analyzer(bundle.folder, variant.backend, 1, gate=False, precision=variant.name)
                scores = scorer.score(analyzer.analyze, arguments.index, SETS)
                dice[variant] = [scores[name]["vessels"] for name in SETS]
                figures[:-1] = [f"{value:.4f}" for value in dice[variant]]
                how = f"Same graphs run on {variant.backend}; **not run** on its own runtime"
                if not bundle.manifest.parity[variant.name].stand_in:
                    times_ms = [sum(analyzer.analyze(frame).stage_ms.values()) for _ in range(PASSES)]
                    figures[-1], how = f"{median(times_ms):.1f}", f"Run on {variant.backend}"
            size_mb = bundle.size_bytes(variant.name) / 1e6
            lines.append([f"`{variant.target}`", variant.precision, f"{size_mb:.2f}", *figures, how])
            print(*lines[-1], sep="  ", flush=True)

    loss = max(exact - value for values in dice.values() for exact, value in zip(dice[FLOAT], values, strict=True))
    table = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    facts = device_facts()
    runtimes = ", ".join(f"{name} {facts[name]}" for name in facts if re.fullmatch("onnxr.*|openvino|ai.edge.*", name))
    note = (
        f"`{arguments.model}` on one thread of: {facts['cpu']} ({facts['vector_instructions']});\n{runtimes}.\n"
        f"The largest loss against `onnx` fp32, on any set, is {loss:.4f}."
    )
    print(note)
    before, _, rest = PAGE.read_text().partition("<!-- table -->")
    PAGE.write_text(f"{before}<!-- table -->\n{table}\n\n{note}\n<!-- end -->{rest.partition('<!-- end -->')[2]}")
    return loss > DICE_BUDGET


if __name__ == "__main__":
    sys.exit(main())
