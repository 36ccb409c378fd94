"""The commands that make and show camera models."""

from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from prnuloc.cli.options import Common, NoiseOptions, Output, Overwrite
from prnuloc.cli.terminal import note, print_json, print_table, progress_bars, say
from prnuloc.files import refuse_existing, refuse_inputs
from prnuloc.report.wording import pce
from prnuloc.settings import NoiseSettings


def enroll(
    photos: list[Path],
    /,
    *,
    output: Output,
    others: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    validate: bool = False,
    overwrite: Overwrite = False,
    settings: NoiseOptions = NoiseSettings(),
    common: Common = Common(),
) -> None:
    """Build a camera model from photos that the camera took.

    Parameters
    ----------
    photos
        Unedited photos, or folders of them.
    output
        The model file to write, such as camera.prnu.
    others
        Photos of other cameras, from which the paper's methods estimate the spread of chance (σ0).
    validate
        Also measure this camera's own error rates, for its reports. It examines each photo 12 times.
    """
    refuse_existing(output, overwrite=overwrite)
    from prnuloc.enrolment import passes
    from prnuloc.imaging.discovery import find_photos

    refuse_inputs([output], find_photos(photos + (others or [])))
    with progress_bars() as progress:
        camera = passes.enroll(photos, others=others or (), settings=settings, progress=progress)
        if validate:
            from prnuloc import validation

            camera = validation.validate(camera, photos, progress=progress)
    _save(camera, output, overwrite, common)


def import_fingerprint(
    source: Path,
    /,
    *,
    output: Output,
    variable: str | None = None,
    overwrite: Overwrite = False,
    settings: NoiseOptions = NoiseSettings(),
    common: Common = Common(),
) -> None:
    """Make a camera model of another tool's fingerprint. It serves identify and the learned method.

    Parameters
    ----------
    source
        A .npy or MATLAB .mat file.
    output
        The model file to write, such as camera.prnu.
    variable
        The fingerprint's name in a .mat file that holds several arrays.
    """
    from prnuloc.camera.model import CameraModel

    refuse_inputs([output], [source])
    _save(
        CameraModel.from_fingerprint(source, variable=variable, settings=settings), output, overwrite, common
    )


def export_fingerprint(camera: Path, /, *, output: Output, overwrite: Overwrite = False) -> None:
    """Write a camera model's bare fingerprint, or a picture of it.

    Parameters
    ----------
    camera
        The model file.
    output
        The .npy or .mat file to write, or a .png file to look at.
    """
    from prnuloc.camera.model import CameraModel

    refuse_inputs([output], [camera])
    CameraModel.load(camera).export_fingerprint(output, overwrite=overwrite)
    note(f"Wrote {output}")


def inspect(camera: Path, /, *, common: Common = Common()) -> None:
    """Show a camera model's origin and quality.

    Parameters
    ----------
    camera
        The model file.
    """
    from prnuloc.camera.model import CameraModel

    summary = CameraModel.load(camera).summary()
    if common.json:
        print_json(summary)
        return
    _print_heading(camera, summary)
    say(f"SHA-256 {summary['sha256']}")
    say(
        "Format {format_version}; residual with σ = {settings[sigma]:g} and {settings[levels]} levels".format(
            **summary
        )
    )
    if summary["scales"]:
        say(f"λ_etp = {summary['entropy_weight']:.3g}")
        say()
        scales = [
            (str(scale["scale"]), f"{scale['r2']:.3f}", f"{scale['sigma0']:.4f}", f"{scale['sigma1']:.4f}")
            for scale in summary["scales"]
        ]
        print_table([("Window", "R²", "σ0", "σ1"), *scales], ">>>>")
    if summary["references"]:
        say()
        references = [
            (photo["name"], pce(photo["pce"]), _given(photo["iso"]), _given(photo["focal_length"]))
            for photo in summary["references"]
        ]
        print_table([("Reference", "PCE", "ISO", "Focal length"), *references], "<>>>")
    _print_cautions(summary)


def _save(camera: Any, output: Path, overwrite: bool, common: Common) -> None:
    camera.save(output, overwrite=overwrite)
    summary = camera.summary() | {"name": output.stem}
    if common.json:
        print_json(summary)
    else:
        _print_heading(output, summary)
        _print_cautions(summary)


def _print_heading(path: Path, summary: dict[str, Any]) -> None:
    origin = "an imported fingerprint"
    if not summary["imported"]:
        origin = f"{len(summary['references'])} references with a median PCE of {pce(summary['median_pce'])}"
    device = summary["device"] or "unnamed device"
    say(f"{path}: {device}, {summary['width']} x {summary['height']} px, from {origin}")


def _print_cautions(summary: dict[str, Any]) -> None:
    for photo in summary["set_aside"]:
        say(f"Set aside {photo['name']}: {photo['reason']}")
    if summary["validation"]:
        tallies = [
            (
                f"{tally['side']} x {tally['side']} px edit" if tally["side"] else "untouched",
                _given(tally["quality"]),
                f"{tally['tampered']} of {tally['photos']}",
            )
            for tally in summary["validation"]["tallies"]
        ]
        print_table([("Reference, as tested", "Saved at JPEG quality", "Called tampered"), *tallies], "<>>")
    for advice in summary["advice"]:
        say(f"Advice: {advice}")


def _given(value: float | None) -> str:
    return "-" if value is None else f"{value:.6g}"
