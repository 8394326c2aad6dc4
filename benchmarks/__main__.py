"""Run a group of benchmarks, one at a time, and rewrite their results in benchmarks/results/.

    python -m benchmarks accuracy
    python -m benchmarks speed scan_speed read_speed     # only these

One that fails, or misses its target, does not stop the others. To give a benchmark options of its own, run
it alone: `python -m benchmarks.accuracy.maps marks`.
"""

import argparse
import subprocess
import sys
import time

from benchmarks.common import HERE

GROUPS = ("accuracy", "speed", "scale")
NEED_A_GPU = {"gpu"}
"""These run only when they are named."""


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("group", choices=GROUPS)
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    known = sorted(path.stem for path in (HERE / args.group).glob("*.py"))
    if unknown := set(args.names) - set(known):
        parser.error(f"{args.group} has no {min(unknown)}. It has {', '.join(known)}.")
    failed = []
    for name in args.names or [name for name in known if name not in NEED_A_GPU]:
        start, command = time.perf_counter(), [sys.executable, "-m", f"benchmarks.{args.group}.{name}"]
        if subprocess.run(command, cwd=HERE.parent).returncode:
            failed.append(name)
        print(f"{name} took {time.perf_counter() - start:.0f} s.", file=sys.stderr)
    sys.exit(f"Failed, or missed a target: {', '.join(failed)}." if failed else 0)


main()
