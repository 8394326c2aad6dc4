"""A real Ray cluster on 127.0.0.1 that contacts no other host, for the cluster benchmark and tests.

Even with usage statistics off, a Ray head asks cloud metadata servers where it runs, reports that statistics
are off, and finds its address by routing to a public name server. Each is turned off below.

This file is also the program that holds the nodes. It ends them when its input is closed.
"""

import json
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

STARTED = "node started: "


class Loopback:
    """Close it to end every process that it started. Nodes get `environment`, and none of the caller's."""

    def __init__(self, environment):
        # Not under the caller's folder: a Unix socket's path must be short.
        self.folder, self.nodes, self.address = Path(tempfile.mkdtemp(prefix="ray")), [], None
        self.key = {"RAY_AUTH_TOKEN": secrets.token_hex(32)}
        """What a command needs in its environment to be let in."""
        # With a cluster launcher's file in its home, Ray does not ask the metadata servers.
        (self.folder / "ray_bootstrap_config.yaml").write_text("{}\n")
        own = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.folder),
            "TMPDIR": str(self.folder),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "nowhere",  # No URL, so the report fails before it connects.
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system: every node's address is 127.0.0.1.
        }
        self._holder = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).resolve()],
            cwd=self.folder,
            env=own | self.key | environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def add_node(self, core=None):
        """A node with one CPU, held to `core` if given. The first is the head."""
        print(json.dumps(core), file=self._holder.stdin, flush=True)
        line = next((line for line in self._holder.stdout if line.startswith(STARTED)), None)
        if line is None:
            raise RuntimeError("The Ray node did not start. See standard error.")
        self.address, pids = json.loads(line.removeprefix(STARTED))
        self.nodes.append([psutil.Process(pid) for pid in pids])

    def kill_node(self, number):
        """As in a power cut: none of its processes takes leave."""
        _kill(self.nodes[number])

    def close(self):
        if self._holder.poll() is None:
            _kill([psutil.Process(self._holder.pid)])
        self._holder.communicate()
        shutil.rmtree(self.folder, ignore_errors=True)


def _kill(parents):
    doomed = []
    for parent in parents:
        with suppress(psutil.NoSuchProcess):
            doomed += [parent, *parent.children(recursive=True)]
    for process in doomed:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _hold_nodes():
    from ray.cluster_utils import Cluster

    cluster = Cluster()
    for number, line in enumerate(sys.stdin):
        os.environ["LOOPBACK_NODE"] = str(number)
        if (core := json.loads(line)) is not None:
            os.sched_setaffinity(0, [core])  # The node's processes inherit it.
        node = cluster.add_node(
            node_ip_address="127.0.0.1",
            num_cpus=1,
            num_gpus=0,
            resources={"TPU": 0},  # Looking for TPUs can ask a metadata server too.
            memory=4 * 10**9,
            object_store_memory=300 * 10**6,
            include_dashboard=False,
            include_log_monitor=False,
            no_monitor=True,
            dashboard_agent_listen_port=0,
        )
        pids = [process.pid for _, process in node.live_processes()]
        print(STARTED + json.dumps([cluster.address, pids]), flush=True)


if __name__ == "__main__":
    _hold_nodes()
