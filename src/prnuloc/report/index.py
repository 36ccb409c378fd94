"""The index page of a collection."""

from collections import Counter

from prnuloc.report.record import INDEX, TABLE, Record
from prnuloc.report.templating import template
from prnuloc.report.wording import VERDICTS


def index_page(rows: list[Record]) -> bytes:
    """The page that shows the rows of `prnuloc.report.listing`, those that most need attention first."""
    rows = sorted(rows, key=lambda row: (list(VERDICTS).index(row["verdict"]), not row["doubtful"]))
    examined = [row for row in rows if row["verdict"] != "failed"]
    page = template(INDEX).render(
        rows=rows,
        counts=Counter(row["verdict"] for row in rows),
        values={key: sorted({row[key] or "" for row in examined}) for key in ("case", "examiner", "camera")},
        table=TABLE,
    )
    return page.encode()
