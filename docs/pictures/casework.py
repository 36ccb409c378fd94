"""Simulate the case of docs/casework.md, run the guide's commands on it, and renew its output and pictures.

    python docs/pictures/casework.py NEW_FOLDER

It needs the dev extra, chromium and ssh-keygen. The case stays in the folder.
"""

import io
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps
from playwright.sync_api import sync_playwright

from prnuloc.imaging.writing import encode_jpeg
from prnuloc.simulation.camera import SimulatedCamera, resave
from prnuloc.simulation.edits import splice
from prnuloc.simulation.scenes import add_balloon, random_scene

PICTURES = Path(__file__).parent
GUIDE = PICTURES.parent / "casework.md"
SHAPE = (600, 900)
STEP = re.compile(r"^(```sh\n([^`]+)```\n)(\n```text\n[^`]*```\n)?", re.MULTILINE)
"""A block of commands, and the block that shows what they print, if there is one."""
SHOTS = {
    "groups": ("sorted/groups.html", "body"),
    "index": ("results/index.html", "body"),
    "tampered": ("results/balloons/report.html", "#first"),
    "regions": ("results/balloons/report.html", "#regions"),
    "inconclusive": ("results/forwarded/report.html", "#first"),
}


def simulate(case: Path) -> None:
    """The seized camera, a second one that is known only from its photos, and a third with one photo."""
    seized, second, third = (SimulatedCamera(SHAPE, seed, quality=None) for seed in range(3))
    rng = np.random.default_rng(0)

    def write(name: str, pixels: np.ndarray, quality: int = 95) -> None:
        (case / name).parent.mkdir(exist_ok=True)
        (case / name).write_bytes(encode_jpeg(pixels, quality))

    def shoot(camera: SimulatedCamera) -> np.ndarray:
        return camera.shoot(random_scene(SHAPE, rng), rng)

    for number, camera in zip(rng.permutation(14), [seized] * 7 + [second] * 6 + [third], strict=True):
        write(f"seized/{number + 1:04}.jpg", shoot(camera))
    for number in range(20):
        write(f"reference/sky-{number + 1:02}.jpg", seized.flat_field(rng))
    write("control.jpg", shoot(seized))
    write("questioned/village.jpg", shoot(seized))
    write("questioned/borrowed.jpg", shoot(second))
    write("questioned/forwarded.jpg", cv2.resize(shoot(seized), (540, 360), interpolation=cv2.INTER_AREA), 70)
    write("questioned/balloons.jpg", forge(seized, second))
    (case / "finding.txt").write_text("The examiner's finding.\n")


def forge(camera: SimulatedCamera, donor: SimulatedCamera) -> np.ndarray:
    """A photo of one balloon, which is then copied. A third comes from the donor's photo."""
    rng = np.random.default_rng(3)
    scene, balloon = add_balloon(random_scene(SHAPE, rng), (130, 120), 75, rng)
    photo = resave(camera.shoot(scene, rng), 95)
    photo = splice(photo, *(np.roll(plane, (-35, 250), (0, 1)) for plane in (photo, balloon)), feather=0.6)
    scene, balloon = add_balloon(random_scene(SHAPE, rng), (200, 400), 100, rng)
    foreign = resave(donor.shoot(scene, rng), 95)
    return splice(photo, *(np.roll(plane, (-50, 300), (0, 1)) for plane in (foreign, balloon)), feather=0.6)


def follow_guide(case: Path) -> None:
    def run(step: re.Match[str]) -> str:
        done = subprocess.run(["sh", "-ec", step[2]], cwd=case, check=True, stdout=subprocess.PIPE, text=True)
        lines = (
            textwrap.fill(line, 110, subsequent_indent=" " * (len(line) - len(line.lstrip()) + 2))
            for line in done.stdout.splitlines()
        )
        return "{}\n```text\n{}\n```\n".format(step[1], "\n".join(lines)) if step[3] else step[1]

    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", case / "examiner-key"], check=True)
    GUIDE.write_text(STEP.sub(run, GUIDE.read_text()))


def photograph(case: Path) -> None:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page(viewport={"width": 1200, "height": 700})
        for name, (file, part) in SHOTS.items():
            page.goto((case / file).as_uri(), wait_until="networkidle")
            keep(page.locator(part).screenshot(), name)
        page.goto((case / SHOTS["tampered"][0]).as_uri())
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 760, "height": 700})
        keep(page.locator("#signature").screenshot(), "statement")


def keep(screenshot: bytes, name: str) -> None:
    framed = ImageOps.expand(ImageOps.expand(Image.open(io.BytesIO(screenshot)), 16, "white"), 1, "grey")
    framed.save(PICTURES / f"{name}.webp", quality=80, method=6)


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    folder.mkdir()
    simulate(folder)
    follow_guide(folder)
    photograph(folder)
