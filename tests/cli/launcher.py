"""Runs the command line once for each order on standard input, each time in a process of its own.

The processes are forks, so that the heavy imports are paid for once. They end as any Python program does.
"""

import gc
import json
import os
import resource
import signal
import sys
from importlib import import_module
from itertools import count

from seaglint.cli.app import main


def signal_on_opening(number, words, times):
    """Send this process a signal as it opens, for the given time, a file with `words` in its path."""
    opened = count(1)

    def hook(event, arguments):
        if event == "open" and words in str(arguments[0]) and next(opened) == times:
            os.kill(os.getpid(), number)

    sys.addaudithook(hook)


def run(order, messages):
    os.dup2(messages, 2)
    os.dup2(os.open(order["stdout"], os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    # A background job inherits an ignored Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if order["room"]:
        resource.setrlimit(resource.RLIMIT_FSIZE, (order["room"],) * 2)
    if order["stop"]:
        signal_on_opening(*order["stop"])
    sys.argv = ["seaglint", *order["arguments"]]
    main()


if __name__ == "__main__":
    for job in ("ablate", "audit", "chips", "demo", "discover", "predict", "scan"):
        import_module(f"seaglint.api.{job}")
    for library in ("timm", "openvino", "sklearn.linear_model", "scipy.stats", "scipy.sparse.csgraph"):
        import_module(library)
    gc.freeze()
    for line in sys.stdin:
        reading, writing = os.pipe()
        if not (child := os.fork()):
            run(json.loads(line), writing)
        os.close(writing)
        with os.fdopen(reading) as messages:
            said = messages.read()
        print(json.dumps([os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), said]), flush=True)
