"""How well `prnuloc.group` sorts real photos, and how its time and memory grow, as Markdown.

python benchmarks/grouping.py DATASET [--roles reference pristine]   the photos in DATASET/CAMERA/ROLE/
python benchmarks/grouping.py --count 2000 [--cameras 100]           simulated photos of 320 x 240 px
"""

import argparse
import resource
import time
from collections import Counter
from math import comb
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import prnuloc
from prnuloc.imaging.writing import encode_jpeg
from prnuloc.simulation.camera import SimulatedCamera


def measure(photos: list[Path]) -> None:
    """Photos lie in CAMERA/ROLE/. Grouping looks neither at their paths nor at their order."""
    start = time.process_time()
    groups = [Counter(photo.parents[1].name for photo in members) for members in prnuloc.group(photos).groups]
    seconds, megabytes = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
    cameras = Counter(photo.parents[1].name for photo in photos)
    print("| camera | photos | in groups of |\n|---|--:|---|")
    for camera, count in sorted(cameras.items())[:30]:
        print(f"| {camera} | {count} | {', '.join(str(each[camera]) for each in groups if camera in each)} |")
    together = sum(comb(count, 2) for each in groups for count in each.values())
    true_pairs = sum(comb(count, 2) for count in cameras.values())
    print(f"\n{sum(len(each) > 1 for each in groups)} mixed groups of {len(groups)}.", end=" ")
    print(f"{together} of {true_pairs} true pairs together. {seconds:.1f} s of CPU, {megabytes:.0f} MB.")


def simulate(folder: Path, count: int, cameras: int) -> None:
    rng = np.random.default_rng(0)
    for seed in range(cameras):
        camera = SimulatedCamera((240, 320), seed, quality=None)
        (folder / str(seed) / "reference").mkdir(parents=True)
        for number in range(seed, count, cameras):
            pixels = np.rot90(camera.flat_field(rng), rng.integers(4))
            (folder / str(seed) / "reference" / f"{number}.jpg").write_bytes(encode_jpeg(pixels, 95))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("dataset", type=Path, nargs="?")
    parser.add_argument("--roles", nargs="+", default=["reference"])
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--cameras", type=int, help="default: one for 20 photos")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        if options.dataset is None:
            simulate(Path(scratch), options.count, options.cameras or max(options.count // 20, 1))
        folder = options.dataset or Path(scratch)
        photos = [photo for role in options.roles for photo in sorted(folder.glob(f"*/{role}/*"))]
        prnuloc.group(photos[:2])  # Loads the kernels.
        measure(photos)


if __name__ == "__main__":
    main()
