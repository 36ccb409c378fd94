"""Time and peak memory of the API and the commands, and the speed targets, as Markdown.

    python benchmarks/speed.py [--size 0.3 2 12 50] [--row enroll "localize st" ...] [--part table targets]

B is the time of the plain PyWavelets + SciPy residual at the same size. Photos are simulated, and kept in
--cache with their camera models. Superpixels are compared on a real photo if PRNULOC_TEST_DATA is set.
This process imports nothing heavy, since a child's peak memory starts from its parent's.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
SIZES = {"0.3": (479, 641), "2": (1080, 1920), "12": (3001, 4003), "50": (6121, 8161)}
"""Height and width by megapixels. All but those of 2 MP are primes."""
ROWS = {
    "B": 50,
    "residual": 50,
    "enroll": 50,
    "identify": 50,
    "localize learned": 50,
    "localize st": 12,
    "localize sg": 12,
    "localize so+ms": 50,
    "localize so+aw": 12,
    "localize slic+ms": 12,
    "localize ers+ms": 2,
    "localize etps+ms": 12,
    "localize eg-etps+mo+ms": 50,
    "fuse ms": 50,
    "fuse learned": 50,
    "report": 50,
    "evaluate": 12,
}
"""Each row, and the largest size at which it runs unless it is asked for by name."""


class Figures(NamedTuple):
    seconds: float
    megabytes: float
    explained: float = 0.0


class Bench:
    """Takes each measurement once, in a process of its own."""

    def __init__(self, cache: Path, threads: int) -> None:
        self._cache, self.threads = cache, threads
        self._taken: dict[tuple, Figures] = {}
        self._prepared: set[str] = set()

    def folder(self, size: str) -> Path:
        folder = self._cache / "{}x{}".format(*SIZES[size])
        if size not in self._prepared:
            self._python("-m", "benchmarks.speed_calls", "prepare", folder, *SIZES[size])
            self._prepared.add(size)
        return folder

    def api(self, row: str, size: str, threads: int | None = None) -> Figures:
        """A warm call; for enroll, the time per photo."""
        if (key := ("api", row, size, threads or self.threads)) not in self._taken:
            arguments = "-m", "benchmarks.speed_calls", row, self.folder(size), self.folder("0.3")
            whole, output = self._python(*arguments, threads=threads)
            self._taken[key] = self._per_photo(row, size, whole._replace(**json.loads(output)))
        return self._taken[key]

    def command(self, row: str, size: str, threads: int | None = None) -> Figures | None:
        """A whole command, or None if the row has none; for enroll, the time per photo."""
        folder, (verb, _, method) = self.folder(size), row.partition(" ")
        camera = "--camera", folder / "camera.prnu"
        arguments = {
            "enroll": ("enroll", folder / "reference"),
            "identify": ("identify", folder / "forged.jpg", *camera),
            "localize": ("localize", folder / "forged.jpg", *camera, "--method", method),
            "batch": ("localize", folder / "batch", *camera),
            "evaluate": ("evaluate", folder / "dataset", "--method", "learned"),
        }.get(verb)
        if arguments and (key := ("command", row, size, threads or self.threads)) not in self._taken:
            runs = [self.prnuloc(*arguments, threads=threads)]
            while len(runs) < 3 and sum(run.seconds for run in runs) < 2:
                runs.append(self.prnuloc(*arguments, threads=threads))
            self._taken[key] = self._per_photo(row, size, min(runs))
        return self._taken[key] if arguments else None

    def prnuloc(self, *arguments: object, threads: int | None = None, cold: bool = False) -> Figures:
        """Run a command with a fresh output folder; if `cold`, without any compiled kernel."""
        with tempfile.TemporaryDirectory() as scratch:
            output = () if arguments[0] in ("--help", "identify") else ("-o", Path(scratch, "out"))
            variables = {"NUMBA_CACHE_DIR": scratch} if cold else {}
            return self._python("-m", "prnuloc", *arguments, *output, threads=threads, **variables)[0]

    def _per_photo(self, row: str, size: str, figures: Figures) -> Figures:
        photos = len(list((self.folder(size) / "reference").iterdir())) if row == "enroll" else 1
        return figures._replace(seconds=figures.seconds / photos)

    def _python(
        self, *arguments: object, threads: int | None = None, **variables: str
    ) -> tuple[Figures, str]:
        names = "PRNULOC_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"
        environment = os.environ | dict.fromkeys(names, str(threads or self.threads)) | variables
        command = [sys.executable, *map(str, arguments)]
        with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            with subprocess.Popen(command, cwd=ROOT, env=environment, stdout=out, stderr=errors) as process:
                _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            out.seek(0)
            errors.seek(0)
            if status:
                sys.exit(f"{' '.join(command)} failed:\n{errors.read()}")
            return Figures(
                seconds, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
            ), out.read()


class Target(NamedTuple):
    name: str
    size: str
    """The largest size that it needs."""
    measure: Callable[[], float]
    limit: float
    unit: str = ""
    at_least: bool = False


def targets(bench: Bench) -> Iterator[Target]:
    default, paper = "localize learned", "localize eg-etps+mo+ms"

    def in_b(row: str, limit: float) -> Target:
        name = f"`{row}` at 2 MP" + ", per photo" * (row == "enroll")
        return Target(
            name, "2", lambda: bench.api(row, "2").seconds / bench.api("B", "2").seconds, limit, " B"
        )

    def superpixels(algorithm: str, limit: float, explained: float) -> Iterator[Target]:
        def run(name: str) -> Figures:
            return bench.api(f"superpixels {name}", "2", threads=1)

        name = f"`{algorithm}` at K = 2025"
        ratio = f"{name} over scikit-image's SLIC, one thread"
        yield Target(ratio, "2", lambda: run(algorithm).seconds / run("scikit-image").seconds, limit)
        if os.environ.get("PRNULOC_TEST_DATA"):
            yield Target(
                f"{name}, explained variation", "2", lambda: run(algorithm).explained, explained, "", True
            )

    def per_pixel(size: str) -> float:
        return bench.api(default, size).seconds / pixels(size)

    def whole(size: str, threads: int | None = None, row: str = default) -> Figures:
        figures = bench.command(row, size, threads)
        assert figures is not None
        return figures

    def batch(threads: int) -> float:
        return whole("2", threads, "batch").seconds - whole("2", threads).seconds

    def one_photo(threads: int) -> float:
        return bench.api(default, "12", threads).seconds

    def memory(size: str) -> Target:
        name = f"`localize` command at {size} MP, memory past 400 MB"
        return Target(
            name, size, lambda: (whole(size).megabytes - 400) * 1e6 / pixels(size), 60, " bytes a pixel"
        )

    def compiling() -> float:
        return bench.prnuloc("demo", cold=True).seconds - min(bench.prnuloc("demo").seconds for _ in range(2))

    yield from (in_b("residual", 0.1), in_b("enroll", 1 / 3), in_b(default, 0.5), in_b(paper, 1.5))
    yield Target(f"`{paper}` at 2 MP, memory", "2", lambda: bench.api(paper, "2").megabytes, 1000, " MB")
    yield from (in_b(f"localize {method}", 0.5) for method in ("st", "so+ms", "so+aw"))
    yield in_b("localize sg", 2)
    yield from superpixels("etps", 0.1, 0.895)
    yield from superpixels("ers", 4, 0.87)
    yield Target(
        "`localize` time per pixel, 50 MP over 2 MP", "50", lambda: per_pixel("50") / per_pixel("2"), 1.3
    )
    yield Target(
        "`localize` command at 12 MP",
        "12",
        lambda: whole("12").seconds / bench.api("B", "12").seconds,
        1,
        " B",
    )
    yield from (memory("12"), memory("50"))
    yield Target(
        "two threads over one, 12 MP photo", "12", lambda: one_photo(1) / one_photo(2), 1.7, "x", True
    )
    yield Target(
        "two threads over one, batch less start-up", "2", lambda: batch(1) / batch(2), 1.7, "x", True
    )
    yield Target("`--help`", "0.3", lambda: min(bench.prnuloc("--help").seconds for _ in range(5)), 0.3, " s")
    yield Target(
        "start-up: the whole `localize` command at 0.3 MP", "0.3", lambda: whole("0.3").seconds, 1.5, " s"
    )
    yield Target("compiling in the first run of `demo`", "12", compiling, 60, " s")


def pixels(size: str) -> int:
    return SIZES[size][0] * SIZES[size][1]


def print_targets(bench: Bench, sizes: list[str]) -> None:
    print("### Targets\n\n| what | target | measured | met |\n|---|---|---|---|")
    for target in targets(bench):
        if target.size in sizes:
            value, bound = target.measure(), "at least" if target.at_least else "at most"
            met = value >= target.limit if target.at_least else value <= target.limit
            limit, measured = (f"{float(f'{number:.3g}'):g}{target.unit}" for number in (target.limit, value))
            print(f"| {target.name} | {bound} {limit} | {measured} | {'yes' if met else 'no'} |", flush=True)
    print()


def print_table(bench: Bench, size: str, rows: list[str] | None) -> None:
    print(f"### {size} MP ({SIZES[size][1]} x {SIZES[size][0]})\n")
    print("| | API, s | B | MB | command, s | B | MB |\n|---|--:|--:|--:|--:|--:|--:|")
    for row in rows or ROWS:
        cells = ["not run", *[""] * 5]
        if rows or float(size) <= ROWS[row]:
            cells, b = [], bench.api("B", size).seconds
            for run in (bench.api(row, size), bench.command(row, size)):
                cells += (
                    [f"{run.seconds:.3g}", f"{run.seconds / b:.2f}", f"{run.megabytes:.0f}"]
                    if run
                    else [""] * 3
                )
        print(f"| {row}{', per photo' * (row == 'enroll')} | {' | '.join(cells)} |", flush=True)
    print()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--size", nargs="+", choices=SIZES, default=list(SIZES), help="megapixels")
    parser.add_argument("--row", nargs="+", metavar="ROW", help=f"of the table: {', '.join(ROWS)}")
    parser.add_argument(
        "--part", nargs="+", choices=("table", "targets"), help="default: both, or the table with --row"
    )
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument(
        "--cache", type=Path, default=ROOT / "build" / "speed", help="for the simulated inputs"
    )
    options = parser.parse_args()
    if unknown := [row for row in options.row or () if row not in ROWS and not row.startswith("localize ")]:
        parser.error(f"unknown rows: {', '.join(unknown)}")
    bench = Bench(options.cache.resolve(), options.threads)
    parts = options.part or (["table"] if options.row else ["table", "targets"])
    print(f"Threads: {bench.threads}. MB is the process's peak. Commands include start-up and files.\n")
    if "targets" in parts:
        print_targets(bench, options.size)
    for size in options.size if "table" in parts else ():
        print_table(bench, size, options.row)


if __name__ == "__main__":
    main()
