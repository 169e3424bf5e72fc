"""`edgeretina doctor`"""

from typing import Annotated

import typer

from edgeretina.cli import options
from edgeretina.cli.export import Precision
from edgeretina.cli.terminal import say


def doctor(
    model: options.Model = "live",
    backend: Annotated[str | None, typer.Option(metavar="NAME", help="Check only this one, which must pass.")] = None,
    precision: Annotated[Precision | None, typer.Option(help="Default: the one that each backend prefers.")] = None,
) -> None:
    """Show this device, and whether each backend gives the model's reference output on it."""
    from edgeretina.backends import BACKENDS, require
    from edgeretina.backends.choice import candidates
    from edgeretina.backends.doctor import examine
    from edgeretina.bench.device import device_facts
    from edgeretina.bundle import Bundle

    bundle, wanted = Bundle.open(model), precision.value if precision else None
    if backend:
        require(backend)
    for name, fact in device_facts().items():
        say(f"{name:24}{fact}")
    say("")
    say(f"{bundle.manifest.name} ({bundle.digest[:12]}) holds {', '.join(bundle.variants)}")
    passed = {}
    for name in [backend] if backend else BACKENDS:
        finding = examine(bundle, name, wanted)
        passed[name] = finding.passed
        say(f"{name:24}{finding.text}")
    if not backend:
        say(f"{'auto takes':24}{next(filter(passed.get, candidates(bundle, wanted)), 'none that has passed')}")
    if False in passed.values() or not any(passed.values()):
        raise typer.Exit(1)
