import pytest
from threadpoolctl import threadpool_info

from seaglint.runtime import cores


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A machine of 64 cores, with the cgroup files given."""
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    monkeypatch.setattr(cores, "CGROUPS", tmp_path)
    monkeypatch.setattr(cores, "OWN_CGROUPS", tmp_path / "own")
    for name in (*cores.SCHEDULERS, "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")

    return write


def version_1(quota):
    # Docker names the group by the host's path, and mounts only the group itself.
    files = {"cpu,cpuacct/cpu.cfs_quota_us": quota, "cpu,cpuacct/cpu.cfs_period_us": "100000"}
    return {"own": "5:memory:/docker/a\n4:cpu,cpuacct:/docker/a", **files}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 64),
        ({"own": "0::/", "cpu.max": "max 100000"}, 64),
        ({"own": "0::/", "cpu.max": "250000 100000"}, 3),
        ({"own": "0::/", "cpu.max": "20000 100000"}, 1),
        ({"own": "0::/pod/job", "pod/cpu.max": "400000 100000", "pod/job/cpu.max": "max 100000"}, 4),
        (version_1("200000"), 2),
        (version_1("-1"), 64),
    ],
)
def test_a_container_s_quota_limits_the_cores(machine, files, expected):
    machine(files)
    assert cores.usable_cores() == expected


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("SLURM_CPUS_PER_TASK", "6", 6),
        ("NSLOTS", "128", 64),
        ("OMP_NUM_THREADS", "4,2", 4),
        ("NCPUS", "", 64),
        ("NCPUS", "0", 64),
    ],
)
def test_a_scheduler_s_grant_limits_the_cores(machine, monkeypatch, name, value, expected):
    monkeypatch.setenv(name, value)
    assert cores.usable_cores() == expected


@pytest.mark.parametrize("granted", [1, 2])
def test_fitting_uses_the_cores_granted(machine, monkeypatch, granted):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", str(granted))
    with cores.blas_within_cores():
        assert {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"} == {granted}
