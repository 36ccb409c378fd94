"""The folder layout of the Realistic Tampering Dataset."""

import unicodedata
from dataclasses import dataclass
from pathlib import Path

from prnuloc.errors import DatasetError, PhotoError
from prnuloc.files import printable
from prnuloc.imaging.discovery import find_photos

KINDS = {"tampered-realistic": "forged", "pristine": "pristine", "control": "control"}
"""A camera's folders of photos to examine, and what each holds."""
FINGERPRINT_SUFFIXES = (".mat", ".npy")
_SHARED_MODELS = "camera_models"
"""The folder beside the cameras' in which that dataset comes with their fingerprints."""


@dataclass(frozen=True, kw_only=True)
class Case:
    """One photo to examine."""

    camera: str
    kind: str
    name: str
    """Its path within its folder, without the suffix."""
    path: Path
    truth: Path | None = None
    """A forged photo's mask."""


@dataclass(frozen=True, kw_only=True)
class Camera:
    """One camera's folder. It has a model file or a bare fingerprint's, or else references."""

    name: str
    model: Path | None
    references: list[Path]
    cases: list[Case]


def comparable(name: str) -> str:
    """A name without regard to letter case, or to how accents are stored."""
    return unicodedata.normalize("NFC", name).casefold()


def read_dataset(root: Path, models: Path | None = None) -> list[Camera]:
    """The cameras under `root`, which may also be one camera's folder. No photo is decoded."""
    folders = [root] if _holds_cases(root) else list(filter(_holds_cases, _entries(root).values()))
    if not folders:
        raise DatasetError(f"{printable(root)}: holds no CAMERA/tampered-realistic or CAMERA/pristine folder")
    return [_read_camera(folder, models) for folder in folders]


def _holds_cases(folder: Path) -> bool:
    return not folder.is_file() and any(name in KINDS for name in _entries(folder))


def _read_camera(folder: Path, models: Path | None) -> Camera:
    name, entries = folder.absolute().name, _entries(folder)
    truths = _by_name(entries.get("ground-truth"))
    cases = []
    for subfolder, kind in KINDS.items():
        for key, path in _by_name(entries.get(subfolder)).items():
            truth = truths.get(key) if kind == "forged" else None
            if kind == "forged" and truth is None:
                raise DatasetError(f"{printable(path)}: has no mask of the same name in ground-truth")
            cases.append(
                Case(camera=name, kind=kind, name=_name(path, entries[subfolder]), path=path, truth=truth)
            )
    if not cases:
        raise DatasetError(f"{printable(folder)}: holds no photos to examine")
    model = _model(folder, name, models)
    references = [] if model else _photos(entries.get("reference"))
    if not model and not references:
        model = _only(folder, FINGERPRINT_SUFFIXES) or _named(folder.absolute().parent / _SHARED_MODELS, name)
    if not model and not references:
        raise DatasetError(
            f"{printable(folder)}: needs photos in a reference folder, a .prnu model file, "
            "or a .mat or .npy fingerprint"
        )
    return Camera(name=name, model=model, references=references, cases=cases)


def _model(folder: Path, name: str, models: Path | None) -> Path | None:
    if models is None:
        return _only(folder, (".prnu",))
    if not (model := _named(models, name)):
        raise DatasetError(f"{printable(models / name)}.prnu: no such model file")
    return model


def _named(folder: Path, name: str) -> Path | None:
    """A camera's model, or else its fingerprint, in a folder of those of all cameras."""
    entries = _entries(folder) if folder.is_dir() else {}
    names = [comparable(name + suffix) for suffix in (".prnu", *FINGERPRINT_SUFFIXES)]
    return next((entries[name] for name in names if name in entries), None)


def _only(folder: Path, suffixes: tuple[str, ...]) -> Path | None:
    found = [path for key, path in _entries(folder).items() if key.endswith(suffixes)]
    if len(found) > 1:
        raise DatasetError(f"{printable(folder)}: holds {len(found)} model files; keep one, or use --models")
    return found[0] if found else None


def _entries(folder: Path) -> dict[str, Path]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise DatasetError(f"{printable(folder)}: cannot be read: {error.strerror}") from error
    return {comparable(path.name): path for path in paths if not path.name.startswith(".")}


def _photos(folder: Path | None) -> list[Path]:
    try:
        return find_photos(folder) if folder and folder.is_dir() else []
    except PhotoError:  # It is empty.
        return []


def _by_name(folder: Path | None) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for path in _photos(folder):
        assert folder is not None
        if (namesake := found.setdefault(comparable(_name(path, folder)), path)) != path:
            raise DatasetError(f"{printable(path)}: has the same name as {printable(namesake.name)}")
    return found


def _name(path: Path, folder: Path) -> str:
    return path.relative_to(folder).with_suffix("").as_posix()
