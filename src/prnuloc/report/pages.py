"""The templates of the HTML pages."""

from functools import cache

import jinja2

from prnuloc.report.wording import VERDICTS, chance, pce, percent


def template(name: str) -> jinja2.Template:
    """A template that escapes everything put into it."""
    return _environment().get_template(name)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("prnuloc.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        percent=percent, chance=chance, pce=pce, number="{:,.0f}".format, fixed="{:.3f}".format
    )
    environment.globals.update(VERDICTS=VERDICTS)
    return environment
