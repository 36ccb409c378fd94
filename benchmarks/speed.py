"""Time and peak memory of the API and the commands, as Markdown.

    python benchmarks/speed.py [--write]
    python benchmarks/speed.py --photos CAMERA_FOLDER ... [--write]
    python benchmarks/speed.py --photos 12 --row enroll "localize st"

A camera's folder holds its photos in reference/ and pristine/, and may hold its model as camera.prnu. Inputs
are made once and kept in --cache. This process imports nothing heavy, since a child's peak memory starts from
its own.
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
_MAIN = ("B", "read", "enroll", "group", "identify", "localize learned", "report")
_METHODS = ("st", "sg", "so+ms", "slic+ms", "ers+ms", "eg-etps+mo+ms")
_ALL = (
    *_MAIN,
    *(f"localize {method}" for method in _METHODS),
    *("residual", "validate", "inspect", "verify", "verify --rerun", "evaluate"),
    *("fuse learned", "superpixels etps"),
)
_SMALL_MEGAPIXELS = 3
"""Larger photos get only the main rows, unless rows are named."""
_PER_PHOTO = {"enroll": "reference", "group": "reference", "validate": "few"}
"""The rows whose times are divided by the photos in a subfolder."""
_DEFAULT = "localize learned"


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
        model = folder / "camera.prnu"
        photo = next(folder.glob("questioned.*")), "--camera", model
        if verb == "verify":
            with tempfile.TemporaryDirectory() as results:
                self._python("-m", "prnuloc", "localize", *photo, "-o", results)
                return self.prnuloc("verify", results, *method.split())
        arguments = {
            "enroll": ("enroll", folder / "reference"),
            "validate": ("enroll", folder / "few", "--validate"),
            "group": ("group", folder / "reference", "--min-photos", 1000),
            "inspect": ("inspect", model),
            "identify": ("identify", *photo),
            "localize": ("localize", *photo, "--method", method),
            "evaluate": ("evaluate", folder / "dataset", "--method", "learned"),
        }.get(verb)
        return arguments and self._per_photo(row, source, self.prnuloc(*arguments))

    def about(self, source: str) -> dict:
        """The source's title and megapixels."""
        return json.loads((self.folder(source) / "about.json").read_text())

    def prnuloc(self, verb: str, *arguments: object, **variables: str) -> Figures:
        """Run a command with a fresh output folder."""
        with tempfile.TemporaryDirectory() as scratch:
            output = (
                ("-o", Path(scratch, "out")) if verb in ("enroll", "group", "localize", "evaluate") else ()
            )
            return self._python("-m", "prnuloc", verb, *arguments, *output, **variables)[0]

    def _prepare(self, source: str) -> Path:
        name = "{}x{}".format(*SIZES[source]) if source in SIZES else Path(source).resolve().name
        given = SIZES.get(source, [Path(source).resolve()])
        if not (self._scratch / name / "about.json").exists():
            self._python("-m", "benchmarks.speed_inputs", self._scratch / name, *given)
        return self._scratch / name

    def _time_api(self, row: str, source: str, threads: int | None = None) -> Figures:
        arguments = "-m", "benchmarks.speed_calls", row, self.folder(source), self.folder("0.3")
        whole, output = self._python(*arguments, threads=threads)
        return self._per_photo(row, source, whole._replace(**json.loads(output)))

    def _per_photo(self, row: str, source: str, figures: Figures) -> Figures:
        photos = len(list((self.folder(source) / _PER_PHOTO[row]).iterdir())) if row in _PER_PHOTO else 1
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
    yield f"### {bench.about(source)['title']}\n"
    yield "| | API, s | in B | CPU, s | command, s | MB |\n|---|--:|--:|--:|--:|--:|"
    for row in rows:
        api, command = bench.api(row, source), bench.command(row, source)
        in_b = f"{api.seconds / bench.api('B', source).seconds:.2f}" if "B" in rows else ""
        name = row if row == "B" else f"`{row}`" + ", a photo" * (row in _PER_PHOTO)
        whole, megabytes = f"{command.seconds:.2f}" if command else "", (command or api).megabytes
        yield f"| {name} | {api.seconds:.2f} | {in_b} | {api.cpu:.2f} | {whole} | {megabytes:.0f} |"
    yield ""


def overall(bench: Bench, sources: list[str], *, cold: bool) -> Iterator[str]:
    def per_pixel(row: str, size: str) -> float:
        return bench.api(row, size).seconds / bench.about(size)["megapixels"]

    start_up = min(filter(None, (bench.command(_DEFAULT, "0.3") for _ in range(3))))
    yield "### Start-up and scaling\n\n| | |\n|---|--:|"
    yield f"| `prnuloc --help` | {min(bench.prnuloc('--help') for _ in range(3)).seconds:.2f} s |"
    yield f"| start-up of `localize` | {start_up.seconds - bench.api(_DEFAULT, '0.3').seconds:.2f} s |"
    for row in ("residual", _DEFAULT) if sources else ():
        growth = per_pixel(row, "50") / per_pixel(row, "2")
        yield f"| `{row}`: time for a pixel at 50 MP over that at 2 MP, simulated | {growth:.2f} |"
        seconds, _, megabytes = bench.api(row, "50")
        yield f"| `{row}` at 50 MP | {seconds:.1f} s, {megabytes:.0f} MB |"
    large = [source for source in sources if bench.about(source)["megapixels"] > _SMALL_MEGAPIXELS]
    for row in ("enroll", _DEFAULT) if large and bench.threads > 1 else ():
        gain = bench.api(row, large[0], 1).seconds / bench.api(row, large[0]).seconds
        size = f"{bench.about(large[0])['megapixels']:.0f} MP"
        yield f"| `{row}` at {size}: speed with {bench.threads} threads over that with one | {gain:.2f} |"
    if cold:
        with tempfile.TemporaryDirectory() as empty:
            yield f"| `prnuloc compile` | {bench.prnuloc('compile', NUMBA_CACHE_DIR=empty).seconds:.0f} s |"


def measurements(options: argparse.Namespace) -> Iterator[str]:
    bench = Bench(options.cache.resolve(), options.threads)
    yield (
        f"Threads: {bench.threads}. Python {platform.python_version()} on {platform.machine()} with "
        f"{os.cpu_count()} cores, whose load was {os.getloadavg()[0]:.1f} at the start.\n"
    )
    bench.prnuloc("compile")
    for source in options.photos:
        small = bench.about(source)["megapixels"] <= _SMALL_MEGAPIXELS
        yield from table(bench, source, tuple(options.row or (_ALL if small else _MAIN)))
    yield from overall(bench, [] if options.row else options.photos, cold=options.cold)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    sources = f"cameras' folders, or the megapixels of simulated photos: {', '.join(SIZES)}"
    parser.add_argument("--photos", nargs="+", default=["2", "12"], metavar="SOURCE", help=sources)
    parser.add_argument("--row", nargs="+", metavar="ROW", help=f"such as {', '.join(_ALL)}")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--cold", action="store_true", help="also time compiling, which adds a minute")
    parser.add_argument("--cache", type=Path, default=ROOT / "build" / "speed", help="for inputs and models")
    parser.add_argument("--write", action="store_true", help="put the tables into docs/speed.md")
    options, lines = parser.parse_args(), []
    for line in measurements(options):
        print(line, flush=True)
        lines.append(line)
        if options.write:  # A run that is stopped leaves what it has measured.
            text = PAGE.read_text(encoding="utf-8").partition(HEADING)[0]
            PAGE.write_text("\n".join([text + HEADING, *lines, ""]), encoding="utf-8")


if __name__ == "__main__":
    main()
