"""Changes of geometry as editors and phones make them, by OpenCV and ImageMagick alone.

Each takes an image and a random generator. With the same seed it does the same to a mask.
"""

import subprocess
from collections.abc import Callable

import cv2
import numpy as np

Rng = np.random.Generator


def signed(rng: Rng, low: float, high: float) -> float:
    return rng.choice([-1, 1]) * rng.uniform(low, high)


def size_of(image: np.ndarray) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def resized(image: np.ndarray, scale: float) -> np.ndarray:
    size = [round(side * scale) for side in size_of(image)]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC)


def magick(image: np.ndarray, *arguments: str) -> np.ndarray:
    done = subprocess.run(
        ["convert", "ppm:-", *arguments, "+repage", "-depth", "8", "ppm:-"],
        input=cv2.imencode(".ppm", image)[1].tobytes(),
        capture_output=True,
        check=True,
    )
    return cv2.imdecode(np.frombuffer(done.stdout, np.uint8), cv2.IMREAD_COLOR)


def rotated(image: np.ndarray, angle: float, zoom: float, shift: tuple[float, float] = (0, 0)) -> np.ndarray:
    width, height = size_of(image)
    matrix = cv2.getRotationMatrix2D((width / 2, height / 2), angle, zoom)
    matrix[:, 2] += shift
    return cv2.warpAffine(image, matrix, (width, height), flags=cv2.INTER_CUBIC)


def straightened(image: np.ndarray, rng: Rng) -> np.ndarray:
    angle, (width, height) = signed(rng, 0.2, 5), size_of(image)
    radians = np.radians(abs(angle))
    return rotated(image, angle, np.cos(radians) + np.sin(radians) * width / height)


def cropped(image: np.ndarray, rng: Rng, shares: tuple[float, float]) -> np.ndarray:
    height, width = (round(side * share) for side, share in zip(image.shape, shares, strict=False))
    top, left = rng.integers(image.shape[0] - height + 1), rng.integers(image.shape[1] - width + 1)
    return np.ascontiguousarray(image[top : top + height, left : left + width])


def zoomed_anywhere(image: np.ndarray, rng: Rng) -> np.ndarray:
    share = 1 / rng.uniform(1.03, 1.5)
    return cv2.resize(cropped(image, rng, (share, share)), size_of(image), interpolation=cv2.INTER_CUBIC)


def corners_moved(image: np.ndarray, moves: np.ndarray, rng: Rng) -> np.ndarray:
    width, height = size_of(image)
    frame = np.float32([[0, 0], [width, 0], [width, height], [0, height]])
    ends = [frame, frame + np.float32(moves)][:: rng.choice([-1, 1])]
    return cv2.warpPerspective(
        image, cv2.getPerspectiveTransform(*ends), (width, height), flags=cv2.INTER_CUBIC
    )


def keystone(image: np.ndarray, rng: Rng) -> np.ndarray:
    kinds = [
        [1, 0, -1, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0, 0, -1],
        [1, 1, 0, 0, 0, 0, 0, 0],
        [1, 0, -1, 0, 1, 0, -1, 0],
    ]
    amount = np.exp(rng.uniform(0, np.log(0.02 * image.shape[1])))
    return corners_moved(image, amount * np.reshape(kinds[rng.integers(4)], (4, 2)), rng)


def bent(image: np.ndarray, rng: Rng) -> np.ndarray:
    (width, height), amount = size_of(image), signed(rng, 0.003, 0.03)
    focal, zoom = np.hypot(width, height) / 2, 1 + max(amount, 0) * rng.integers(2)
    lens, view = (np.array([[f, 0, width / 2], [0, f, height / 2], [0, 0, 1]]) for f in (focal, focal * zoom))
    return cv2.undistort(image, lens, np.array([amount, 0, 0, 0]), None, view)


def captioned(image: np.ndarray, rng: Rng) -> np.ndarray:
    side, shade = int(rng.integers(0, 40)), int(rng.choice([0, 128, 255]))
    framed = cv2.copyMakeBorder(image, side, side + 130, side, side, cv2.BORDER_CONSTANT, value=[shade] * 3)
    ink = [255 * (shade < 200)] * 3
    return cv2.putText(framed, "A caption, with some words", (60, len(framed) - 50), 0, 2, ink, 4)


def screenshot(image: np.ndarray, rng: Rng) -> np.ndarray:
    picture, screen = resized(image, rng.uniform(0.55, 0.8)), np.full((1200, 2000, 3), 240, np.uint8)
    screen[:70], screen[70:, :200] = (60, 60, 70), (210, 215, 225)
    for row in range(45, 1200, 90):
        cv2.putText(screen, "Menu item", (20, row), 0, 1, (20, 20, 20), 2)
    top, left = rng.integers(90, 300), rng.integers(230, 440)
    screen[top : top + picture.shape[0], left : left + picture.shape[1]] = picture
    return screen


def displaced(image: np.ndarray, across: np.ndarray, down: np.ndarray) -> np.ndarray:
    y, x = np.indices(image.shape[:2], np.float32)
    return cv2.remap(
        image, np.float32(x + across), np.float32(y + down), cv2.INTER_CUBIC, None, cv2.BORDER_REFLECT
    )


def wobbled(image: np.ndarray, rng: Rng) -> np.ndarray:
    moves = cv2.resize(rng.normal(0, 2, (3, 4, 2)), size_of(image), interpolation=cv2.INTER_CUBIC)
    return displaced(image, moves[..., 0], moves[..., 1])


def merged(image: np.ndarray, rng: Rng) -> np.ndarray:
    """A third of the photo comes from a frame up to 16 px away, wholly or by half."""
    blobs = cv2.resize(rng.standard_normal((4, 6)), size_of(image), interpolation=cv2.INTER_CUBIC)
    share = cv2.GaussianBlur(np.float32(blobs > np.quantile(blobs, 0.67)), (0, 0), 8)[..., None] * rng.choice(
        [0.5, 1]
    )
    distance, angle = rng.uniform(2, 16), rng.uniform(0, 2 * np.pi)
    other = displaced(image, np.round(distance * np.cos(angle)), np.round(distance * np.sin(angle)))
    return np.uint8(image * (1 - share) + other * share + 0.5)


def tilted_and_cropped(image: np.ndarray, rng: Rng, most: float) -> np.ndarray:
    return cropped(rotated(image, signed(rng, 0.3 * most, most), 1)[100:-100, 130:-130], rng, (0.8, 0.8))


TRANSFORMS: dict[str, Callable[[np.ndarray, Rng], np.ndarray]] = {
    "straightened": straightened,
    "straightened, then resized": lambda image, rng: resized(straightened(image, rng), rng.uniform(0.6, 0.9)),
    "rotated, corners filled": lambda image, rng: magick(
        image, "-background", "gray50", "-rotate", f"{signed(rng, 0.5, 5):.2f}"
    ),
    "tilted and cropped": lambda image, rng: tilted_and_cropped(image, rng, 5),
    "zoomed": lambda image, rng: rotated(image, 0, rng.uniform(1.02, 1.5)),
    "zoomed off centre": zoomed_anywhere,
    "keystone": keystone,
    "four corners moved": lambda image, rng: corners_moved(
        image, rng.uniform(-0.01, 0.01, (4, 2)) * image.shape[1], rng
    ),
    "barrel or pincushion": bent,
    "border and caption": captioned,
    "screenshot": screenshot,
    "cropped and resized": lambda image, rng: resized(
        cropped(image, rng, tuple(rng.uniform(0.7, 0.95, 2))), rng.uniform(0.55, 1.3)
    ),
    "stabilised": lambda image, rng: rotated(
        image, signed(rng, 0, 0.4), rng.uniform(1.003, 1.015), tuple(rng.uniform(-13, 13, 2))
    ),
    "wobbled": wobbled,
    "merged frames": merged,
}
FULL_SEARCH: dict[str, Callable[[np.ndarray, Rng], np.ndarray]] = {
    "tilted up to 15° and cropped": lambda image, rng: tilted_and_cropped(image, rng, 15),
    "tilted up to 15°, cropped and resized": lambda image, rng: resized(
        tilted_and_cropped(image, rng, 15), rng.uniform(0.7, 1)
    ),
}
