"""What the names of columns and tables say of which points to which."""

import re
from enum import IntEnum

_WORD = re.compile(r"[A-Z]+s?(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")
_KEY_WORDS = {"id", "key", "code", "no", "nr", "num", "number", "ref", "fk", "pk", "sk", "uuid"}
_GLUED = re.compile(r"(.{3,})(id|key|code|number)")
_TABLE_WORDS = {"tbl", "dim", "fact", "table", "list", "master", "header", "public", "dbo"}
_SUPERIORS = {"parent", "manager", "mgr", "supervisor", "reportto"}


class Naming(IntEnum):
    """How plainly a column's name points to a table's key."""

    NONE = 0
    SAME = 1  # as the key's: `sku` for products.sku
    TABLE = 2  # `customer` for customers.id
    KEY = 3  # `customer_id`, `billing_customer_id` or `o_custkey` for customers.c_custkey


def naming(column: str, table: str, key: str) -> Naming:
    (stem, is_key), (key_stem, _) = _split(column), _split(key)
    subject = [_singular(e) for e in _words(table.rpartition(".")[2]) if e not in _TABLE_WORDS]
    names_table = any(_ends_with(stem, subject[start:]) for start in range(len(subject)))
    if names_table or (is_key and _ends_with(stem, key_stem)):
        return Naming.KEY if is_key else Naming.TABLE
    return Naming.SAME if stem and stem == key_stem else Naming.NONE


def names_a_superior(column: str) -> bool:
    """Such as `parent_id` or `ReportsTo`, which point to another row of their own table."""
    return "".join(_split(column)[0]) in _SUPERIORS


def is_named_as_key(column: str) -> bool:
    return _split(column)[1]


def is_own_key(column: str, table: str) -> bool:
    """Such as `id`, `number` or `order_id` in the table of orders."""
    stem, is_key = _split(column)
    return is_key and (not stem or naming(column, table, "") == Naming.KEY)


def _split(column: str) -> tuple[list[str], bool]:
    """The words of a name without a closing or opening `id` or the like, and whether it had one."""
    words = _words(column)
    if words and words[-1] not in _KEY_WORDS and (glued := _GLUED.fullmatch(words[-1])):
        words[-1:] = glued.groups()
    stem = [_singular(each) for each in words if each not in _KEY_WORDS]
    is_prefixed = len(stem) > 1 and len(stem[0]) <= 2  # by the initials of its table
    return stem[is_prefixed:], bool(_KEY_WORDS & {*words[:1], *words[-1:]})


def _words(name: str) -> list[str]:
    return [each.lower() for each in _WORD.findall(name)]


def _singular(word: str) -> str:
    """The same for a noun and its plural, though not always a word."""
    return re.sub(r"(?<=...)[es]+$", "", re.sub(r"ies$", "y", word)).replace("y", "i")


def _ends_with(words: list[str], ending: list[str]) -> bool:
    tails = ("".join(words[start:]) for start in range(len(words)))
    return bool(ending) and "".join(ending) in tails
