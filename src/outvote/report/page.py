"""Rendering a template, with all text escaped."""

import base64
import hashlib
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

import outvote
from outvote.wording.words import counted


def clip(text: object, length: int = 60) -> str:
    text = str(text)
    return text if len(text) <= length else text[: length - 1] + "\N{HORIZONTAL ELLIPSIS}"


def render_page(template: str, scripts: list[str], **context: Any) -> str:
    """The `scripts` run in their order, as one module."""
    environment = Environment(
        loader=PackageLoader("outvote.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"clip": clip, "count": "{:,}".format, "percent": "{:.0%}".format}
    environment.filters["counted"] = counted
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False}
    folder = files("outvote.report") / "scripts"
    script = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in scripts)
    # The page's policy lets this one script run, and lets nothing be fetched.
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    shared = {"script": Markup(script), "script_digest": digest, "version": outvote.__version__}
    return environment.get_template(template).render(**shared, **context)
