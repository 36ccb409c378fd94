"""The boundary type of each forgery: from a table, or else from the start of its name."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from prnuloc.errors import DatasetError
from prnuloc.evaluation.dataset import Case, comparable
from prnuloc.files import printable

_TYPES = {"hard": "hard", "soft": "soft", "mixed": "mixed", "hbf": "hard", "sbf": "soft", "mbf": "mixed"}


def boundary_types(cases: list[Case], table: Path | None) -> dict[Case, str]:
    """``"hard"``, ``"soft"`` or ``"mixed"`` for each forgery whose type is known."""
    forgeries = [case for case in cases if case.kind == "forged"]
    prefixes = {case: re.split(r"[\W\d_]", comparable(case.path.stem))[0] for case in forgeries}
    named = {case: _TYPES[prefix] for case, prefix in prefixes.items() if prefix in _TYPES}
    if table is None:
        return named
    listed: dict[Case, str] = {}
    for line, row in _rows(table):
        where = f"{printable(table)}: line {line}"
        case = _find(forgeries, row.get("camera", ""), row.get("name", ""), where)
        if (kind := _TYPES.get(row.get("boundary", ""))) is None:
            raise DatasetError(
                f"{where}: the boundary {row.get('boundary', '')!r} is not hard, soft or mixed"
            )
        if listed.setdefault(case, kind) != kind:
            raise DatasetError(f"{where}: {row['name']!r} was listed before as {listed[case]}")
    types = named | listed
    if missing := [case for case in forgeries if case not in types]:
        raise DatasetError(f"{printable(table)}: gives no boundary for {printable(missing[0].path)}")
    return types


def _find(forgeries: list[Case], camera: str, name: str, where: str) -> Case:
    own = [case for case in forgeries if camera in ("", comparable(case.camera))]
    found = [case for case in own if comparable(case.name) == name] or [
        case for case in own if comparable(case.name) == name.removesuffix(PurePosixPath(name).suffix)
    ]
    if not found:
        raise DatasetError(
            f"{where}: there is no forgery {name!r}" + (f" of the camera {camera!r}" if camera else "")
        )
    if len(found) > 1:
        raise DatasetError(
            f"{where}: several cameras have a forgery {name!r}; give the camera in a camera column"
        )
    return found[0]


def _rows(table: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """The line number and the cells of each filled row below the headings."""
    try:
        text = table.read_text(encoding="utf-8-sig")
        readings = [list(_cells(text, delimiter)) for delimiter in ",;\t"]
    except OSError as error:
        raise DatasetError(f"{printable(table)}: cannot be read: {error.strerror}") from error
    except (UnicodeDecodeError, csv.Error) as error:
        raise DatasetError(f"{printable(table)}: is not a CSV file in UTF-8; save it as one") from error
    for rows in readings:
        for position, (_, headings) in enumerate(rows):
            if {"name", "boundary"} <= set(headings):
                for line, cells in rows[position + 1 :]:
                    if any(cells) and cells != headings:
                        yield line, dict(zip(headings, cells, strict=False))
                return
    raise DatasetError(f"{printable(table)}: needs a row with the headings name and boundary")


def _cells(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=delimiter != "\t")
    for row in reader:
        yield reader.line_num, [comparable(cell.strip()) for cell in row]
