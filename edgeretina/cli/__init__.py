"""The `edgeretina` command. Each subcommand parses, calls and prints, and imports what it needs only when it runs."""

import signal
import sys

import typer

from edgeretina.cli.bench import bench
from edgeretina.cli.demo import demo
from edgeretina.cli.doctor import doctor
from edgeretina.cli.evaluate import evaluate
from edgeretina.cli.exam import exam
from edgeretina.cli.export import export
from edgeretina.cli.run import run
from edgeretina.cli.terminal import complain
from edgeretina.cli.train import train
from edgeretina.errors import EdgeRetinaError

app = typer.Typer(
    help="Find the fundus, judge its quality and segment its vessels, on this device. Not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    # Plain text: no markup is read into a user's arguments, and no traceback prints a URL's password.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(demo)
app.command()(run)
app.command()(exam)
app.command()(evaluate)
app.command()(train)
app.command()(export)
app.command()(doctor)
app.add_typer(bench, name="bench")


def main() -> None:
    """Exits with 0 when all went well, 1 after a failure, 2 for wrong usage and 130 after Ctrl-C."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a service's stop should finish its files, too
    try:
        app(prog_name="edgeretina")
    except EdgeRetinaError as error:
        complain(str(error))
        sys.exit(1)
