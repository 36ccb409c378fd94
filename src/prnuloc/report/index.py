"""The index page of a collection."""

from collections import Counter

from prnuloc.report.pages import template
from prnuloc.report.record import INDEX, TABLE, Record
from prnuloc.report.wording import VERDICTS


def index_page(rows: list[Record]) -> bytes:
    """The page that shows the rows of `prnuloc.report.listing`."""
    rows = sorted(rows, key=lambda row: list(VERDICTS).index(row["verdict"]))
    counts = Counter(row["verdict"] for row in rows)
    return template(INDEX).render(rows=rows, counts=counts, table=TABLE).encode()
