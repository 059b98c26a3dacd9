"""`python -m bench [PATTERN ...]` runs the rows whose names match; `--list` names them.

Each module of bench/rows has `ROWS`: a name for each function that returns a Contest or a list of
Gauges. Peers are imported inside those functions, and each row runs in a process of its own.
"""

import importlib
import pkgutil
import subprocess
import sys
from fnmatch import fnmatch

from bench import rows
from bench.harness import Contest, report_gauges, run_contest


def all_rows():
    return {
        f"{module.name}/{name}": prepare
        for module in pkgutil.iter_modules(rows.__path__)
        for name, prepare in importlib.import_module(f"bench.rows.{module.name}").ROWS.items()
    }


def main(arguments):
    known = all_rows()
    if arguments == ["--list"]:
        print("\n".join(known))
        return 0
    if len(arguments) == 1 and arguments[0] in known:
        print(arguments[0], flush=True)
        row = known[arguments[0]]()
        return 0 if (run_contest if isinstance(row, Contest) else report_gauges)(row) else 1
    names = [name for name in known if any(fnmatch(name, word) for word in arguments or ["*"])]
    if not names:
        sys.exit("No row matches. `python -m bench --list` names them.")
    missed = [name for name in names if subprocess.call([sys.executable, "-m", "bench", name])]
    print(f"Missed or failed: {', '.join(missed)}" if missed else "Every target was met.")
    return bool(missed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
