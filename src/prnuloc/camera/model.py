"""Everything that is known about one camera, and its file."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

from prnuloc.arguments import checks_arguments
from prnuloc.camera import archive, exchange
from prnuloc.camera.references import SAMPLE_SIZE, Reference, SetAside, Tally, Totals, Validation
from prnuloc.clues.missing.prior import Prior
from prnuloc.decision import Shape
from prnuloc.errors import ModelError, SettingsError
from prnuloc.files import FilePath, printable, write_atomically
from prnuloc.geometry.correlation import SMALLEST_SIDE
from prnuloc.paper.predictor import Predictor
from prnuloc.settings import NoiseSettings

_LARGEST_VALUE = 1e5
"""Of a fingerprint. Enrolment gives a few grey levels, and an import has a deviation of 1."""


@dataclass(frozen=True, kw_only=True, eq=False)
class CameraModel:
    """A camera's fingerprint and predictors. Made by `prnuloc.enroll`, `load` or `from_fingerprint`."""

    fingerprint: np.ndarray = field(repr=False)
    """K, cleaned: H x W float32."""
    predictor: Predictor | None = field(default=None, repr=False)
    """For the paper's methods; None if the fingerprint was imported."""
    prior: Prior | None = field(default=None, repr=False)
    """What the ``learned`` method expects of a photo; None if the fingerprint was imported."""
    totals: Totals | None = field(default=None, repr=False)
    """What it takes to leave a reference out; None if the model was imported or has format version 1."""
    left_out: str | None = field(default=None, repr=False)
    """The reference whose share was removed in order to examine it. This is not part of the file."""
    noise: NoiseSettings = field(default_factory=NoiseSettings)
    references: tuple[Reference, ...] = field(default=(), repr=False)
    set_aside: tuple[SetAside, ...] = field(default=(), repr=False)
    advice: tuple[str, ...] = field(default=(), repr=False)
    """What is weak about the model and how to mend it, in sentences."""
    validation: Validation | None = field(default=None, repr=False)
    """This camera's own error rates, if enrolment was asked to measure them."""
    device: str | None = None
    """Make and model, from the references' EXIF data."""
    name: str = "camera"
    """The stem of the file it was loaded from. The name is not part of the file."""

    format_version: int = field(default=archive.VERSION, repr=False)
    """Of the file it was loaded from. `save` writes the newest."""

    def __post_init__(self) -> None:
        fingerprint, prior = self.fingerprint, self.prior
        if not (
            isinstance(fingerprint, np.ndarray)
            and (fingerprint.ndim, fingerprint.dtype) == (2, np.float32)
            and fingerprint.flags.c_contiguous
            and min(fingerprint.shape) >= SMALLEST_SIDE
            and max(-float(fingerprint.min()), float(fingerprint.max())) < _LARGEST_VALUE
            and (prior is None or prior.is_plausible())
            and (self.totals is None or self.totals.fit(self.shape))
            and all(len(reference.noise_sample) * 8 == SAMPLE_SIZE for reference in self.references)
        ):
            raise ModelError("the camera model's arrays are inconsistent")

    @property
    def shape(self) -> Shape:
        """Height and width of the camera's photos."""
        return self.fingerprint.shape[0], self.fingerprint.shape[1]

    @cached_property
    def sha256(self) -> str:
        """Of the file that the model was loaded from, or that `save` would write."""
        return self._write(lambda data: None)

    @checks_arguments()
    def save(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the model file. An existing file is replaced only with `overwrite`."""
        with write_atomically(path, overwrite=overwrite) as file:
            vars(self).setdefault("sha256", self._write(file.write))

    @classmethod
    def load(cls, path: FilePath) -> "CameraModel":
        """Read a model file. Raises `ModelError` if it is missing, damaged, foreign or too new."""
        if not isinstance(path, str | os.PathLike):
            raise ModelError(f"a camera is a CameraModel or the path of one, not {type(path).__name__}")
        with archive.reading(Path(path)) as file:
            manifest, arrays, sha256 = archive.read_archive(file)
            try:
                model = cls._assemble(manifest, arrays, printable(Path(path).stem))
            except (KeyError, TypeError, ValueError, SettingsError) as error:
                raise ModelError("the camera model's manifest and arrays are inconsistent") from error
        vars(model)["sha256"] = sha256
        return model

    @classmethod
    @checks_arguments("source")
    def from_fingerprint(
        cls,
        source: FilePath | np.ndarray,
        *,
        variable: str | None = None,
        settings: NoiseSettings = NoiseSettings(),
    ) -> "CameraModel":
        """Import another tool's fingerprint. The model serves `prnuloc.identify` and the ``learned`` method.

        Parameters
        ----------
        source : a .npy or .mat file, or an array; H x W or H x W x 3
        variable : its name in a .mat file, if there are several and it is not ``Fingerprint``
        settings : of the residual of questioned photos
        """
        if isinstance(source, np.ndarray):
            return cls(fingerprint=exchange.as_fingerprint(source), noise=settings)
        if not isinstance(source, str | os.PathLike):
            raise ModelError(f"a fingerprint is a path or a NumPy array, not {type(source).__name__}")
        fingerprint = exchange.read_fingerprint(Path(source), variable)
        return cls(fingerprint=fingerprint, noise=settings, name=printable(Path(source).stem))

    @checks_arguments()
    def export_fingerprint(self, path: FilePath, *, overwrite: bool = False) -> None:
        """Write the bare fingerprint as .npy, as ``Fingerprint`` in a .mat file, or as a .png picture."""
        exchange.write_fingerprint(Path(path), self.fingerprint, overwrite=overwrite)

    def summary(self) -> dict[str, Any]:
        """The model's origin and quality, in types that JSON can hold."""
        predictor = self.predictor
        return {
            "name": self.name,
            "sha256": self.sha256,
            "format_version": self.format_version,
            "height": self.shape[0],
            "width": self.shape[1],
            "imported": not self.references,
            "median_pce": median(reference.pce for reference in self.references) if self.references else None,
            "entropy_weight": None if predictor is None else predictor.entropy_weight,
            "scales": []
            if predictor is None
            else [
                {"scale": int(scale), "r2": float(r2), "sigma0": float(sigma0), "sigma1": float(sigma1)}
                for scale, r2, sigma0, sigma1 in zip(
                    predictor.scales, predictor.r2, predictor.sigma0, predictor.sigma1, strict=True
                )
            ],
            **self._manifest(),
        }

    def _manifest(self) -> dict[str, Any]:
        prior = self.prior
        return {
            "device": self.device,
            "settings": asdict(self.noise),
            "references": [
                {key: value for key, value in asdict(reference).items() if key != "noise_sample"}
                for reference in self.references
            ],
            "set_aside": [asdict(photo) for photo in self.set_aside],
            "advice": list(self.advice),
            "prior": prior
            and {
                "gain": prior.gain,
                "unevenness": prior.unevenness,
                "trait_effects": list(prior.trait_effects),
            },
            "validation": self.validation
            and vars(self.validation) | {"tallies": list(map(asdict, self.validation.tallies))},
        }

    def _write(self, write: Callable[[bytes], object]) -> str:
        samples = np.frombuffer(b"".join(reference.noise_sample for reference in self.references), np.uint8)
        arrays = {"fingerprint": self.fingerprint, "noise_samples": samples.reshape(-1, SAMPLE_SIZE // 8)}
        if self.predictor is not None:
            arrays |= {part.name: getattr(self.predictor, part.name) for part in fields(Predictor)}
        if self.prior is not None:
            arrays["quality"] = self.prior.quality
        if self.totals is not None:
            arrays |= self.totals._asdict()
        return archive.write_archive(write, self._manifest(), arrays)

    @classmethod
    def _assemble(cls, manifest: dict[str, Any], arrays: dict[str, np.ndarray], name: str) -> "CameraModel":
        parts = {part.name: arrays[part.name] for part in fields(Predictor) if part.name in arrays}
        return cls(
            fingerprint=arrays["fingerprint"],
            predictor=Predictor(**parts) if parts else None,
            prior=_read_prior(manifest, arrays),
            totals=Totals(*(arrays[name] for name in Totals._fields)) if "noise_total" in arrays else None,
            validation=_read_validation(manifest.get("validation")),
            format_version=manifest["version"],
            noise=NoiseSettings(**manifest["settings"]),
            references=tuple(
                Reference(**_checked(entry, Reference), noise_sample=sample.tobytes())
                for entry, sample in zip(manifest["references"], arrays["noise_samples"], strict=True)
            ),
            set_aside=tuple(SetAside(**_checked(entry, SetAside)) for entry in manifest["set_aside"]),
            advice=tuple(map(printable, manifest["advice"])),
            device=None if manifest["device"] is None else printable(manifest["device"]),
            name=name,
        )


def as_model(camera: CameraModel | FilePath) -> CameraModel:
    """The model itself, or the one at a path."""
    return camera if isinstance(camera, CameraModel) else CameraModel.load(camera)


def _read_prior(manifest: dict[str, Any], arrays: dict[str, np.ndarray]) -> Prior | None:
    if manifest["version"] == 1 and "prior" in arrays:
        gain, effects, quality = np.split(arrays["prior"], [1, 9])
        return Prior(gain=gain.item(), quality=quality.reshape(16, 16), trait_effects=tuple(effects.tolist()))
    if not (stored := manifest.get("prior")):
        return None
    kept = tuple(map(float, stored.get("trait_effects", ())))
    return Prior(
        gain=stored["gain"], quality=arrays["quality"], unevenness=stored["unevenness"], trait_effects=kept
    )


def _read_validation(stored: dict[str, Any] | None) -> Validation | None:
    if not stored:
        return None
    tallies = tuple(Tally(**_checked(entry, Tally)) for entry in stored["tallies"])
    return Validation(printable(stored["evidence_sha256"]), tallies)


def _checked(entry: dict[str, Any], record: type) -> dict[str, Any]:
    """A manifest entry whose values have the types of a record's fields, and whose text is safe to print."""
    types: dict[str, Any] = {part.name: part.type for part in fields(record)}
    if not all(isinstance(value, types[key]) for key, value in dict(entry).items()):
        raise TypeError(f"not a {record.__name__}")
    return {key: printable(value) if isinstance(value, str) else value for key, value in dict(entry).items()}
