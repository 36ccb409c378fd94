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
        percent=percent,
        chance=chance,
        pce=pce,
        number="{:,.0f}".format,
        fixed="{:.3f}".format,
        p_value="{:.2g}".format,
        shortened=_shortened,
        css_text=_css_text,
    )
    environment.globals.update(VERDICTS=VERDICTS)
    return environment


def _shortened(text: str, length: int) -> str:
    """Cut in the middle, since names tend to differ at their ends."""
    return text if len(text) <= length else f"{text[: length // 2]}…{text[1 - length // 2 :]}"


def _css_text(text: str) -> str:
    """The inside of a CSS string, which can end neither the string nor the style sheet."""
    return "".join(letter if letter.isalnum() else f"\\{ord(letter):06x}" for letter in text)
