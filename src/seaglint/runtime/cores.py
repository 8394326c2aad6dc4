"""How many cores this process may use. A container or a batch job often sees many more."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from threadpoolctl import threadpool_limits

SCHEDULERS = ("SLURM_CPUS_PER_TASK", "NSLOTS", "NCPUS", "PBS_NUM_PPN", "LSB_DJOB_NUMPROC")
"""What Slurm, Grid Engine, PBS Pro, Torque and LSF call a job's cores."""
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def usable_cores() -> int:
    """The least of the affinity mask, the cgroup quota, the scheduler's grant and OMP_NUM_THREADS."""
    # joblib.cpu_count knows no scheduler, and importing it would add 0.2 s to every command.
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    stated = (os.environ.get(name, "").split(",")[0].strip() for name in (*SCHEDULERS, "OMP_NUM_THREADS"))
    granted = [int(text) for text in stated if text.isdecimal() and int(text)]
    return min([visible, *_quotas(), *granted])


@contextmanager
def blas_within_cores() -> Iterator[None]:
    """For fitting. NumPy's and SciPy's linear algebra would each start a thread for every core in sight."""
    import scipy.linalg  # noqa: F401 (only a library that is loaded can be limited)

    with threadpool_limits(usable_cores(), "blas"):
        yield


def _quotas() -> Iterator[int]:
    """The CPU quota of this process's cgroup and of each above it, in either version of cgroups."""
    for line in _words(OWN_CGROUPS):
        controllers, _, own = line.partition(":")[2].partition(":")
        if controllers and "cpu" not in controllers.split(","):
            continue
        for group in (Path(own.lstrip("/")), *Path(own.lstrip("/")).parents):
            folder = CGROUPS / controllers / group
            files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
            numbers = [int(word) for name in files for word in _words(folder / name) if word.isdecimal()]
            # No quota reads as "max" or -1, which leaves only the period.
            if len(numbers) == 2:
                yield math.ceil(numbers[0] / numbers[1])


def _words(file: Path) -> list[str]:
    try:
        return file.read_text().split()
    except OSError:
        return []
