"""`usdphysics info`: what is in one file, or one row for each of many."""

import argparse
import csv
import io
import os
from collections import Counter
from collections.abc import Iterator, Sequence

from ..checking.checker import Checker
from ..files import relative
from ..model.engines import Engine
from ..model.settings import keys_of
from ..reports.inventory import ALL_FACTS, COLUMNS, JSON_FACTS, ROW_FACTS, Inventory, inventory_of
from ..reports.tables import describe, list_assets
from ..sources import reading
from ..text import at_most, count, printable
from .arguments import add_settings, checker_for, find_assets, reports_on, settings_from
from .terminal import Terminal, UsageError

EXAMPLES = """\
examples:
  usdphysics info robot.usd
  usdphysics info robot.urdf --json
  usdphysics info props/ --csv > props.csv

exit code: 0 if every file could be read whole, 1 if not, 2 for bad usage"""
_MOST_PROBLEMS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = "A USD, URDF or MJCF file, or a folder of USD files"
    parser.add_argument("paths", nargs="+", metavar="PATH", help=what)
    parser.add_argument("--csv", action="store_true", help="Print one row an asset, in SI units")
    parser.add_argument("--json", action="store_true", help="Print every link and joint as JSON")
    keys = ["engine", "variants", "skip_variants", "allow_missing", *keys_of("reading")]
    add_settings(parser, [*keys, "files", "workers"])


def run(arguments: argparse.Namespace, out: Terminal) -> int:
    if arguments.csv and arguments.json:
        raise UsageError("give --csv or --json, not both")
    paths, settings = arguments.paths, settings_from(arguments)
    is_one_file = len(paths) == 1 and not os.path.isdir(paths[0])
    in_detail = is_one_file and not (arguments.csv or arguments.json)
    facts = ALL_FACTS if in_detail else JSON_FACTS if arguments.json else ROW_FACTS
    kept, problems = [], []  # of many assets, only what is printed is kept
    harmed = Counter[Engine]()
    with checker_for(settings, out, facts) as checker:
        for inventory in _inventories(paths, checker, out):
            if in_detail:
                out.line("\n".join(describe(inventory)))
                return 1 if inventory.problem else 0
            kept.append(inventory.as_json() if arguments.json else inventory.row())
            problems += [inventory.problem] if inventory.problem else []
            harmed.update(inventory.more_faults_in)
    kept.sort(key=lambda each: each["asset"])
    if arguments.json:
        out.json({"format": 1, "assets": kept})
    else:
        out.line(_as_csv(kept) if arguments.csv else "\n".join(list_assets(kept)))
    for problem in at_most(_MOST_PROBLEMS, list(dict.fromkeys(problems))):
        out.note(problem)
    for engine, number in harmed.items():
        have = count(number, "asset has", "assets have")
        flag = f"--engine={engine.name}"
        out.note(f"{have} faults that affect only {engine.title}. To list them, add {flag}")
    return 1 if problems else 0


def _inventories(paths: Sequence[str], checker: Checker, out: Terminal) -> Iterator[Inventory]:
    """Yield the USD assets, and then the URDF and MJCF files."""
    sources = [
        p for p in paths if os.path.isfile(p) and not checker.layout.is_usd(os.path.abspath(p))
    ]
    assets = find_assets([path for path in paths if path not in sources], checker)
    yield from map(inventory_of, reports_on(assets, checker, out))
    for path in dict.fromkeys(map(os.path.abspath, sources)):
        name = relative(path, os.getcwd())
        out.progress.show(f"reading {name}")
        try:
            source = reading.read_source(path, checker.run)
        except reading.SourceError as error:
            yield Inventory(name, None, problem=printable(str(error)), faults=["load"])
        except ValueError as error:  # the extra that reads MJCF is not installed
            raise UsageError(str(error)) from None
        else:
            yield Inventory(name, source.mechanism, notes=source.unread)


def _as_csv(rows: Sequence[dict[str, object]]) -> str:
    def cell(value: object) -> object:
        if isinstance(value, bool):
            return str(value).lower()
        if isinstance(value, float):
            return f"{value:.7g}"  # USD's floats have no more digits
        # A spreadsheet would run such a text as a formula.
        is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
        return f"'{value}" if is_formula else value

    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerows([COLUMNS, *([cell(row[column]) for column in COLUMNS] for row in rows)])
    return text.getvalue().removesuffix("\n")
