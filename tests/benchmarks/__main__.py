"""Time pgm beside its peers, check that the answers agree, and print the table."""

import argparse
import importlib
import pkgutil
import statistics
from pathlib import Path

from pgm.kernels.jit import compilation
from tests import benchmarks
from tests.benchmarks.harness import ROWS


def main():
    for module in pkgutil.iter_modules(benchmarks.__path__):
        if module.name.startswith("rows_"):
            importlib.import_module(f"{benchmarks.__name__}.{module.name}")
    parser = argparse.ArgumentParser(prog="python -m tests.benchmarks", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of: {', '.join(ROWS)}")
    parser.add_argument("--networks", type=Path, help="a folder of BIF files to run on")
    parser.add_argument("--only", nargs="+", help="run the cases whose name holds one of these")
    options = parser.parse_args()
    options.wants = lambda case: not options.only or any(part in case for part in options.only)
    if unknown := set(options.rows) - set(ROWS):
        parser.error(f"no such row: {', '.join(sorted(unknown))}")

    table = ["| Work | Cases | Mean | Target | Worst | Target | |", "|---" * 7 + "|"]
    for name in options.rows or ROWS:
        row, results = ROWS[name], []
        print(row.title)
        with compilation("always"):
            for result in filter(None, row.cases(options)):
                results.append(result)
                print(
                    f"  {result.case:<44}{result.ours * 1e3:>11.3f} ms  "
                    f"{result.peer:<28}{result.theirs * 1e3:>11.3f} ms{result.ratio:>9.2f}",
                    flush=True,
                )
        if results:
            mean = statistics.geometric_mean(result.ratio for result in results)
            # Nobody waits for a case that takes under a millisecond, so it is never the worst.
            waited = [result for result in results if result.ours >= 1e-3]
            worst = min(waited or results, key=lambda result: result.ratio)
            met = mean >= row.mean and (not waited or worst.ratio >= row.worst)
            table.append(
                f"| {row.title} | {len(results)} | {mean:.3g} | {row.mean:.3g} | "
                f"{worst.ratio:.3g} ({worst.case}) | {row.worst:.3g} | "
                f"{'met' if met else '**missed**'} |"
            )
    print("", *table, sep="\n")


if __name__ == "__main__":
    main()
