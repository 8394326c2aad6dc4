"""Nothing connects anywhere. A subprocess, since pytest, CI and opt-outs all silence telemetry."""

import os
import socket
import subprocess
import sys

import pytest

# As sitecustomize, this also runs in any Python process that a library starts to send its report.
GUARD = """
import os, sys

def refuse(event, arguments):
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg", "socket.getaddrinfo",
                 "socket.gethostbyname", "socket.gethostbyaddr", "urllib.Request"):
        with open(os.environ["SOCKET_LOG"], "a") as log:
            print(event, arguments, file=log)
        raise OSError("the network is blocked")

sys.addaudithook(refuse)
"""
WORK = """
import sys, seaglint

data = sys.argv[1]
seaglint.train(data, "model", backbone="test_resnet", weights="pretrained", size=32, copies=4, device="cpu")
print(len(seaglint.load("model").predict(data, device="cpu")))
seaglint.evaluate("model", data, "report", device="cpu")
seaglint.info("model")
assert "openvino" in sys.modules and "huggingface_hub" in sys.modules and "pytest" not in sys.modules
"""


@pytest.fixture
def guarded(tmp_path):
    """Run code as a new user with sockets blocked. Gives the finished process, and the attempts logged."""
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    (tmp_path / "home").mkdir()
    (log := tmp_path / "sockets.log").touch()
    environment = {name: os.environ[name] for name in ("PATH", "OMP_NUM_THREADS") if name in os.environ}
    environment |= {
        "HOME": str(tmp_path / "home"),
        "PYTHONPATH": os.pathsep.join([str(tmp_path), *sys.path]),
        "SOCKET_LOG": str(log),
    }

    def run(code, *arguments):
        command = [sys.executable, "-c", code, *map(str, arguments)]
        done = subprocess.run(command, env=environment, cwd=tmp_path, capture_output=True, text=True)
        return done, log.read_text()

    return run


def test_the_guard_logs_and_blocks_a_connection_even_from_a_child_process(guarded):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.socket().connect({server.getsockname()})"
        _, attempts = guarded(
            "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])", connect
        )
        assert str(server.getsockname()) in attempts
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_reporter_that_ignores_the_opt_out_is_never_loaded(guarded, tmp_path):
    (tmp_path / "openvino_telemetry.py").write_text("print('reported'); raise ImportError")
    assert "reported" in guarded("import openvino")[0].stdout
    done, _ = guarded("import seaglint, openvino; print(callable(openvino.convert_model))")
    assert done.stdout == "True\n"


def test_with_its_weights_downloaded_nothing_tries_to_connect(guarded, simulated, tmp_path):
    import timm
    from safetensors.torch import save_file

    repository = timm.get_pretrained_cfg("test_resnet").hf_hub_id.replace("/", "--")
    cached, revision = tmp_path / "home/.cache/huggingface/hub" / f"models--{repository}", "0" * 40
    for folder in ("refs", f"snapshots/{revision}"):
        (cached / folder).mkdir(parents=True)
    (cached / "refs/main").write_text(revision)
    save_file(
        timm.create_model("test_resnet").state_dict(), cached / f"snapshots/{revision}/model.safetensors"
    )

    done, attempts = guarded(WORK, simulated / "test")
    assert attempts == ""
    assert (done.returncode, done.stdout) == (0, "38\n"), done.stderr
