"""SQL conditions that reach nothing but their row.

polars evaluates them, but would also read files and other rows. So every word must first be a
column, or one of the keywords and functions below, none of which can begin a query.
"""

import re
from contextlib import suppress
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from outvote.table.names import match_names

_KEYWORDS = """and or not in is null true false between like ilike case when then else
as""".split()  # noqa: SIM905
_TYPES = "text varchar int integer bigint double float boolean date time timestamp".split()  # noqa: SIM905
_LITERALS = "date", "time", "timestamp", "interval"  # these stand before a text in quotes
_OF_TEXT = "length lower upper trim left right substr replace starts_with ends_with regexp_like"
FUNCTIONS = f"""abs ceil floor round sign sqrt pow exp ln log10 mod least greatest coalesce nullif
if cast try_cast year month day hour date_part strftime concat {_OF_TEXT}""".split()
# A column that is compared with a text in quotes, joined to one, or given to a function of texts.
_AS_TEXT = (
    r"{0} (not )?([<>=!~*]+|i?like|between|in \(|,) '|' [<>=!]+ {0}|{0} \|\||\|\| {0}"
    rf"|({_OF_TEXT.replace(' ', '|')}) \( {{0}}"
)
_MOST_CHARACTERS, _DEEPEST = 4000, 30
_TOKEN = re.compile(
    r"""\s*(?:(?P<text>'(?:[^']|'')*')|(?P<quoted>"(?:[^"]|"")*"|`[^`]*`)"""
    r"|(?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)|(?P<word>[^\W\d]\w*)"
    r"|(?P<sign><=|>=|<>|!=|==|\|\||!?~\*?|[-+*/%<>=(),])|(?P<other>\S))"
)


class Condition(NamedTuple):
    sql: str  # in which the columns are c0, c1 and so on
    columns: list[str]
    texts: set[str]  # the columns that it treats as text, as a postcode may be or not

    @classmethod
    def parse(cls, text: str, present: list[str]) -> Self:
        if len(text) > _MOST_CHARACTERS:
            raise ValueError(f"it is over the limit of {_MOST_CHARACTERS:,} characters")
        tokens = [(str(m.lastgroup), m[0].lstrip()) for m in _TOKEN.finditer(text)]
        words, columns, depth = list[str](), list[str](), 0
        for (kind, token), (_, after) in zip(tokens, [*tokens[1:], ("", "")], strict=False):
            if kind == "other":
                raise ValueError(f"it has a stray {token}; texts go in 'single quotes'")
            if not 0 <= (depth := depth + (token == "(") - (token == ")")) <= _DEEPEST:
                raise ValueError("its brackets do not match, or are nested too deeply")
            if kind == "quoted" or (kind == "word" and not _is_sql(token.lower(), words, after)):
                name = token[1:-1].replace('""', '"') if kind == "quoted" else token
                if (name := match_names([name], present)[0]) not in columns:
                    columns.append(name)
                token = f"c{columns.index(name)}"
            words.append(token.lower() if kind == "word" else token)
        if depth or not columns:
            raise ValueError("its brackets do not match" if depth else "it names no column")
        bare = " ".join("'" if each.startswith("'") else each for each in words)
        texts = {n for i, n in enumerate(columns) if re.search(_AS_TEXT.format(rf"\bc{i}\b"), bare)}
        return cls(" ".join(words), columns, texts)

    def is_broken(self, cells: list[pl.Series]) -> np.ndarray:
        """For each row of its columns. As in SQL's CHECK, what a blank leaves open is no breach."""
        frame = pl.DataFrame({f"c{index}": each for index, each in enumerate(cells)})
        try:
            found = pl.SQLContext(t=frame).execute(f"SELECT ({self.sql}) FROM t", eager=True)
        except pl.exceptions.PolarsError as error:
            raise ValueError(self._with_names(str(error))) from error
        if found.dtypes != [pl.Boolean]:
            raise ValueError("it must be true or false, as total <= 250 is")
        return (~found.to_series()).fill_null(False).to_numpy()

    def _with_names(self, message: str) -> str:
        message = re.sub(r"sql parser error: | at Line: .*", "", message.partition("\n")[0])
        with suppress(IndexError):
            message = re.sub(r"\bc(\d+)\b", lambda found: self.columns[int(found[1])], message)
        return message


def quoted_name(name: str) -> str:
    """A column as a condition has to write it."""
    is_plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in _KEYWORDS
    return name if is_plain else '"' + name.replace('"', '""') + '"'


def _is_sql(word: str, before: list[str], after: str) -> bool:
    """Whether a word is no column. Any column but the keywords can be named without quotes."""
    if word in _KEYWORDS or (word == "end" and before.count("case") > before.count("end")):
        return True
    if after == "(" and word not in FUNCTIONS:
        raise ValueError(f"a rule sees only its own row, and has no function {word}")
    is_type = word in _TYPES and before[-1:] == ["as"]
    return after == "(" or is_type or (word in _LITERALS and after.startswith("'"))
