"""Time and peak memory of the API and the commands, as Markdown.

    python benchmarks/speed.py [--photos CAMERA_FOLDER ...] [--write]
    python benchmarks/speed.py --size 12 --row enroll "localize st"

Simulated photos are kept in --cache with their camera models. A camera's folder holds its photos in
reference/ and pristine/. This process imports nothing heavy, since a child's peak memory starts from its own.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent.parent
PAGE, HEADING = ROOT / "docs" / "speed.md", "## Measurements\n"
SIZES = {"0.3": (480, 640), "2": (1080, 1920), "12": (3000, 4000), "50": (6120, 8160)}
"""Height and width by megapixels."""
_MAIN = ("B", "residual", "enroll", "group", "identify", "localize learned")
_METHODS = ("st", "sg", "so+ms", "slic+ms", "ers+ms", "eg-etps+mo+ms")
ROWS = {
    "0.3": (),
    "2": (*_MAIN, *(f"localize {method}" for method in _METHODS), "fuse learned", "report", "evaluate"),
    "12": _MAIN,
    "50": ("residual", "localize learned"),
}
"""What is measured at each size unless rows are named."""
_REAL_ROWS = ("B", "enroll", "identify", "localize learned")
_PER_PHOTO = ("enroll", "group")


class Figures(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float


class Bench:
    """Takes each measurement once, in a process of its own. A source is a size, or a camera's folder."""

    def __init__(self, scratch: Path, threads: int) -> None:
        self._scratch, self.threads = scratch, threads
        self.folder, self.api = cache(self._prepare), cache(self._time_api)

    def command(self, row: str, source: str) -> Figures | None:
        """A whole command, or None if the row has none."""
        folder, (verb, _, method) = self.folder(source), row.partition(" ")
        photo = next(folder.glob("questioned.*")), "--camera", folder / "camera.prnu"
        arguments = {
            "enroll": (folder / "reference",),
            "group": (folder / "reference", "--min-photos", 1000),
            "identify": photo,
            "localize": (*photo, "--method", method),
            "evaluate": (folder / "dataset", "--method", "learned"),
        }.get(verb)
        return arguments and self._per_photo(row, source, self.prnuloc(verb, *arguments))

    def prnuloc(self, verb: str, *arguments: object, **variables: str) -> Figures:
        """Run a command with a fresh output folder."""
        with tempfile.TemporaryDirectory() as scratch:
            output = () if verb in ("--help", "identify", "compile") else ("-o", Path(scratch, "out"))
            return self._python("-m", "prnuloc", verb, *arguments, *output, **variables)[0]

    def _prepare(self, source: str) -> Path:
        name = "{}x{}".format(*SIZES[source]) if source in SIZES else Path(source).resolve().name
        given = SIZES.get(source, [Path(source).resolve()])
        self._python("-m", "benchmarks.speed_inputs", self._scratch / name, *given)
        return self._scratch / name

    def _time_api(self, row: str, source: str, threads: int | None = None) -> Figures:
        arguments = "-m", "benchmarks.speed_calls", row, self.folder(source), self.folder("0.3")
        whole, output = self._python(*arguments, threads=threads)
        return self._per_photo(row, source, whole._replace(**json.loads(output)))

    def _per_photo(self, row: str, source: str, figures: Figures) -> Figures:
        photos = len(list((self.folder(source) / "reference").iterdir())) if row in _PER_PHOTO else 1
        return figures._replace(seconds=figures.seconds / photos, cpu=figures.cpu / photos)

    def _python(
        self, *arguments: object, threads: int | None = None, **variables: str
    ) -> tuple[Figures, str]:
        names = "PRNULOC_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"
        environment = os.environ | dict.fromkeys(names, str(threads or self.threads)) | variables
        environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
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
            megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
            return Figures(seconds, usage.ru_utime + usage.ru_stime, megabytes), out.read()


def table(bench: Bench, source: str, rows: tuple[str, ...]) -> Iterator[str]:
    folder = bench.folder(source)
    yield f"### {(folder / 'title.txt').read_text()}\n"
    yield "| | API, s | in B | CPU, s | command, s | MB |\n|---|--:|--:|--:|--:|--:|"
    for row in rows:
        api, command = bench.api(row, source), bench.command(row, source)
        in_b = f"{api.seconds / bench.api('B', source).seconds:.2f}" if "B" in rows else ""
        name = row if row == "B" else f"`{row}`" + ", a photo" * (row in _PER_PHOTO)
        whole, megabytes = f"{command.seconds:.2f}" if command else "", (command or api).megabytes
        yield f"| {name} | {api.seconds:.2f} | {in_b} | {api.cpu:.2f} | {whole} | {megabytes:.0f} |"
    yield ""


def overall(bench: Bench, sizes: list[str], *, cold: bool) -> Iterator[str]:
    def per_pixel(row: str, size: str) -> float:
        return bench.api(row, size).seconds / (SIZES[size][0] * SIZES[size][1])

    default = "localize learned"
    start_up = min(filter(None, (bench.command(default, "0.3") for _ in range(3))))
    yield "### Start-up and scaling\n\n| | |\n|---|--:|"
    yield f"| `prnuloc --help` | {min(bench.prnuloc('--help') for _ in range(3)).seconds:.2f} s |"
    yield f"| start-up of `localize` | {start_up.seconds - bench.api(default, '0.3').seconds:.2f} s |"
    for row in ("residual", default) if {"2", "50"} <= set(sizes) else ():
        growth = per_pixel(row, "50") / per_pixel(row, "2")
        yield f"| `{row}`: time a pixel at 50 MP over that at 2 MP | {growth:.2f} |"
    if "12" in sizes and bench.threads > 1:
        gain = bench.api(default, "12", 1).seconds / bench.api(default, "12").seconds
        yield f"| `{default}` at 12 MP: speed with {bench.threads} threads over that with one | {gain:.2f} |"
    if cold:
        with tempfile.TemporaryDirectory() as empty:
            yield f"| `prnuloc compile` | {bench.prnuloc('compile', NUMBA_CACHE_DIR=empty).seconds:.0f} s |"


def measurements(options: argparse.Namespace) -> Iterator[str]:
    bench = Bench(options.cache.resolve(), options.threads)
    yield (
        f"Threads: {bench.threads}. Python {platform.python_version()} on {platform.machine()} with "
        f"{os.cpu_count()} cores, whose load was {os.getloadavg()[0]:.1f} at the start.\n"
    )
    if not options.row:
        bench.prnuloc("compile")
    for source in (*options.size, *options.photos):
        if rows := tuple(options.row or ROWS.get(source, _REAL_ROWS)):
            yield from table(bench, source, rows)
    yield from overall(bench, [] if options.row else options.size, cold=options.cold)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--size", nargs="*", choices=SIZES, default=list(SIZES), help="megapixels")
    parser.add_argument("--photos", nargs="+", default=[], metavar="CAMERA_FOLDER", help="of real photos")
    parser.add_argument("--row", nargs="+", metavar="ROW", help=f"such as {', '.join(ROWS['2'])}")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cold", action="store_true", help="also time compiling, which adds a minute")
    parser.add_argument("--cache", type=Path, default=ROOT / "build" / "speed", help="for inputs and models")
    parser.add_argument("--write", action="store_true", help="put the tables into docs/speed.md")
    options, lines = parser.parse_args(), []
    for line in measurements(options):
        print(line, flush=True)
        lines.append(line)
    if options.write:
        text = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
        PAGE.write_text("\n".join([text + HEADING, *lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main()
