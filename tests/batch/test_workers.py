import os
import re
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from prnuloc.batch.jobs import run_jobs
from prnuloc.batch.workers import Workers
from prnuloc.cli import run
from prnuloc.errors import ClusterError
from tests.batch.small import contents

TLS = {"tls_ca": Path("ca.pem"), "tls_cert": Path("cert.pem"), "tls_key": Path("key.pem")}
MANUAL = Path(__file__).parents[2] / "docs/commands.md"


@pytest.mark.parametrize(
    ("given", "files", "full"),
    [
        ("127.0.0.1:9", {}, "tcp://127.0.0.1:9"),
        ("tcp://LocalHost", {}, "tcp://localhost:8786"),
        ("tcp://[::1]:9", {}, "tcp://[::1]:9"),
        ("tls://head.example:9", TLS, "tls://head.example:9"),
        ("head.example:9", TLS, "tls://head.example:9"),
    ],
)
def test_allowed_addresses(given, files, full):
    assert Workers(given, **files).checked_address() == full


@pytest.mark.parametrize(
    "given",
    [
        *(
            "head.example:9",
            "tcp://192.0.2.1:9",
            "0.0.0.0:9",
            "tcp://[2001:db8::1]:9",
            "tls://head.example:9",
        ),
        *("127.0.0.1.example:9", "localhost.example", "127.0.0.1@head.example:9", "head.example@127.0.0.1:9"),
        *("", ":9", "127.0.0.1:port", "ws://127.0.0.1:9", "tcp://127.0.0.1:9/x", "tcp://[::1"),
    ],
)
def test_an_address_off_loopback_or_unclear_is_refused_without_tls(given):
    with pytest.raises(ClusterError, match=r"TLS|has the form"):
        Workers(given).checked_address()


def test_certificates_are_never_silently_unused():
    with pytest.raises(ClusterError, match="TLS"):
        Workers("tcp://127.0.0.1:9", **TLS).checked_address()


def test_without_the_extra_the_message_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(ClusterError, match=r'pip install "\.\[cluster\]"'):
        next(run_jobs(abs, [1], scheduler=Workers("127.0.0.1:9")))


@contextmanager
def cluster(folder, workers, scheme="tcp", options=()):
    """A scheduler and workers as processes of their own, all on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    address = f"{scheme}://127.0.0.1:{port}"
    shared = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0", *options]
    commands = [["scheduler", "--port", str(port), "--protocol", scheme]]
    commands += [["worker", address, "--nthreads", "1", "--no-nanny", "--protocol", scheme]] * workers
    environment = os.environ | {"PRNULOC_THREADS": "1", "DASK_TEMPORARY_DIRECTORY": str(folder)}
    with ExitStack() as stack:
        log, processes = stack.enter_context((folder / "dask.log").open("w")), []
        for command in commands:
            line = [sys.executable, "-m", "dask", *command, *shared]
            processes.append(
                stack.enter_context(subprocess.Popen(line, cwd=folder, env=environment, stderr=log))
            )
            stack.callback(processes[-1].kill)
        from distributed import Client, Security

        files = dict(zip(("tls_ca_file", "tls_client_cert", "tls_client_key"), options[1::2], strict=False))
        with Client(address, timeout=120, security=Security(**files), set_as_default=False) as client:
            client.wait_for_workers(workers, timeout=120)
        yield address, processes


def test_results_equal_local_ones_though_a_worker_is_killed_and_a_dead_scheduler_gives_one_line(
    workspace, tmp_path, monkeypatch
):
    from prnuloc.cli import photos

    for copy in range(2):
        shutil.copytree("photos", f"many/{copy}")
    Path("many/bad.jpg").write_text("no photo")
    command = ["localize", "many", "--camera", "camera.prnu", "-o"]
    assert run([*command, "local"]) == 1
    with cluster(tmp_path, 2) as (address, (scheduler, worker, _)):
        monkeypatch.setattr(photos, "_print_localization", lambda *result: worker.kill())
        assert run([*command, "remote", "--scheduler", address]) == 1
        assert worker.wait(30) < 0

        for copy in range(2, 12):
            shutil.copytree("photos", f"many/{copy}")
        line = [sys.executable, "-m", "prnuloc", *command, "orphaned", "--scheduler", address]
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as client:
            client.stdout.readline()
            scheduler.kill()
            lines = client.communicate(timeout=120)[1].splitlines()
        (complaint,) = (line for line in lines if not line.startswith("Photos: "))
        assert client.returncode == 1 and f"scheduler {address}: the connection was lost" in complaint
        assert run(["verify", "orphaned"]) == 0
    assert len(contents(Path("local"))) == 6 * 4 + 3 and contents(Path("remote")) == contents(Path("local"))


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not on PATH")
def test_tls_with_the_certificates_of_the_manual(tmp_path):
    for line in re.findall(r"^openssl .*", MANUAL.read_text().replace("\\\n", ""), re.MULTILINE):
        subprocess.run(shlex.split(line), cwd=tmp_path, check=True, capture_output=True)
    ca, cert, key = (tmp_path / path for path in TLS.values())
    options = ["--tls-ca-file", str(ca), "--tls-cert", str(cert), "--tls-key", str(key)]
    with cluster(tmp_path, 1, "tls", options) as (address, _):
        assert dict(run_jobs(abs, [-1, -2], scheduler=Workers(address, ca, cert, key))) == {-1: 1, -2: 2}
        with pytest.raises(ClusterError, match=r"absent\.pem"):
            next(run_jobs(abs, [1], scheduler=Workers(address, tmp_path / "absent.pem", cert, key)))
