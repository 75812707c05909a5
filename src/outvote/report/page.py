"""Rendering a template, with all text escaped."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import outvote


def clip(text: object, length: int = 60) -> str:
    text = str(text)
    return text if len(text) <= length else text[: length - 1] + "\N{HORIZONTAL ELLIPSIS}"


def render_page(template: str, **context: Any) -> str:
    environment = Environment(
        loader=PackageLoader("outvote.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clip": clip, "count": "{:,}".format, "percent": "{:.0%}".format}
    script = files("outvote.report").joinpath("templates/table.js").read_text("utf-8")
    # The page's policy lets this one script run, and lets nothing be fetched.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    shared = {"script": Markup(script), "script_digest": digest, "version": outvote.__version__}
    return environment.get_template(template).render(**shared, **context)
