"""Running jobs on a Dask cluster.

Dask sends code to its workers and unpickles what they return, so off loopback both ends must prove who they
are, by TLS.
"""

import ipaddress
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from prnuloc.errors import ClusterError, PrnulocError
from prnuloc.files import printable

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

_DEFAULT_PORT = 8786
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 120


@dataclass(frozen=True)
class Workers:
    """Where jobs run: without a scheduler, on this machine."""

    scheduler: str | None = None
    """Run on the Dask scheduler at this address, such as tls://head:8786. Off loopback it needs TLS."""
    tls_ca: Path | None = None
    """The certificate of the authority that signed the cluster's certificates."""
    tls_cert: Path | None = None
    """This client's certificate."""
    tls_key: Path | None = None
    """This client's private key, unless the certificate's file holds it."""

    @property
    def is_local(self) -> bool:
        """Whether jobs run in this process."""
        return self.scheduler is None

    def reachable(self, path: Path) -> Path:
        """The path by which a job finds a file: a worker has a working directory of its own."""
        return path if self.is_local else path.absolute()

    def checked_address(self) -> str:
        """The address in full, if it may be connected to. Nothing is looked up or sent to decide."""
        given = self.scheduler or ""
        named = f"scheduler {printable(given)}"
        try:
            parts = urlsplit(given if "://" in given else f"//{given}")
            host, port = parts.hostname, parts.port or _DEFAULT_PORT
        except ValueError:
            host = None
        if not host or parts.scheme not in ("", "tcp", "tls") or "@" in parts.netloc or parts.path.strip("/"):
            raise ClusterError(f"{named}: an address has the form tls://HOST:PORT or tcp://127.0.0.1:PORT")
        has_certificates = bool(self.tls_ca or self.tls_cert or self.tls_key)
        scheme = parts.scheme or ("tls" if has_certificates else "tcp")
        if scheme == "tcp" and (has_certificates or not _is_loopback(host)):
            why = "certificates need" if has_certificates else "an address off loopback needs"
            raise ClusterError(f"{named}: {why} TLS; use tls://HOST:PORT, --tls-ca, --tls-cert and --tls-key")
        if scheme == "tls" and not (self.tls_ca and self.tls_cert):
            raise ClusterError(f"{named}: TLS needs --tls-ca, --tls-cert and --tls-key")
        return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def run_on_cluster(
    function: Callable[[Job], Outcome], jobs: Iterable[Job], workers: Workers
) -> Generator[tuple[Job, Outcome | PrnulocError]]:
    """Yield each job with its outcome as the jobs finish. Dask reruns the jobs of a worker that dies."""
    with _connected(workers) as client:
        from distributed import KilledWorker, as_completed

        waiting, finishing = iter(jobs), as_completed(loop=client.loop)
        running: dict[Any, Job] = {}
        while True:
            room = 2 * max(1, sum(client.nthreads().values())) - len(running)
            for job in islice(waiting, max(0, room)):
                future = client.submit(function, job, pure=False)
                running[future] = job
                finishing.add(future)
            if not running:
                return
            future = next(finishing)
            try:
                outcome = future.result()
            except KilledWorker:
                outcome = ClusterError("every worker that took this job died; it may need more memory")
            yield running.pop(future), outcome


@contextmanager
def _connected(workers: Workers) -> Iterator[Any]:
    """A client with at least one worker. Its failures become a `ClusterError`."""
    address = workers.checked_address()
    import asyncio

    try:
        from distributed import Client, Security
    except ImportError as error:
        raise ClusterError('Dask is an extra: run pip install ".[cluster]" in a clone of prnuloc') from error
    security, working = None, False
    if address.startswith("tls:"):
        files = {"ca_file": workers.tls_ca, "client_cert": workers.tls_cert, "client_key": workers.tls_key}
        for path in filter(None, files.values()):
            if not Path(path).is_file():
                raise ClusterError(f"{printable(path)}: no such certificate or key file")
        options: dict[str, Any] = {f"tls_{role}": str(path) for role, path in files.items() if path}
        security = Security(require_encryption=True, **options)
    try:
        with Client(
            address,
            timeout=_CONNECT_SECONDS,
            security=security,
            set_as_default=False,
            direct_to_workers=False,
        ) as client:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            working = True
            yield client
    except PrnulocError:
        raise
    except (Exception, asyncio.CancelledError) as error:
        cause = str(error) or type(error).__name__
        if working and isinstance(error, OSError | RuntimeError | CancelledError | asyncio.CancelledError):
            cause = "the connection was lost; run the same command again to do what is left"
        raise ClusterError(printable(f"scheduler {address}: {cause}")) from error


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
