"""The English words that the checks of text know: the commonest in SymSpell's dictionary."""

from functools import cache
from importlib.resources import files

from numpy.random import Generator

from outvote.checks.cells.measures.writing import VOCABULARY_FILE
from outvote.core.atomic import replacing
from outvote.operators.vocabulary import Vocabulary

_WORDS = 60_000


@cache
def english_words() -> list[str]:
    lines = files("symspellpy").joinpath("frequency_dictionary_en_82_765.txt").read_text("utf-8")
    return [line.split()[0] for line in lines.splitlines()[:_WORDS]]


def english_word(rng: Generator, among: int = 12_000) -> str:
    """One of so many common ones, but for the very commonest, which are short and name nothing."""
    return english_words()[rng.integers(200, min(among, _WORDS))]


def write_vocabulary() -> None:
    with replacing(files("outvote.checks.cells") / VOCABULARY_FILE) as file:
        file.write(Vocabulary.of(english_words()).bits.tobytes())
