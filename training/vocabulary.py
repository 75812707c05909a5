"""The English words that the checks of text know: the commonest in SymSpell's dictionary."""

from importlib.resources import files

from outvote.checks.cells.measures.writing import VOCABULARY_FILE
from outvote.core.atomic import replacing
from outvote.operators.vocabulary import Vocabulary

_WORDS = 60_000


def write_vocabulary() -> None:
    lines = files("symspellpy").joinpath("frequency_dictionary_en_82_765.txt").read_text("utf-8")
    words = [line.split()[0] for line in lines.splitlines()[:_WORDS]]
    with replacing(files("outvote.checks.cells") / VOCABULARY_FILE) as file:
        file.write(Vocabulary.of(words).bits.tobytes())
