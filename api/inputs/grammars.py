"""Opens grammars, machines, labelled strings and black boxes, given as files, text or objects."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core import limits
from ...core.effort import Effort
from ...core.errors import DataError, ModelError, OptionError, errors_in
from ...core.figures import counted
from ...files import labelled
from ...files.model_files import read_onnx
from ...files.npz import holds_arrays
from ...files.paths import is_path, suffix_of
from ...files.text import read_text
from ...grammars.alphabet import Alphabet, Word
from ...grammars.dsl import parse_grammar
from ...grammars.grammar import Grammar
from ...grammars.machine import Machine
from ...grammars.saved import load_machine
from ...grammars.teachers import BlackBoxTeacher
from ...logic.spelling import quote
from ...models.options import ModelOptions

if TYPE_CHECKING:
    from ...models.onnx.recurrent import Recurrent
    from ...models.torch.recurrent import RecurrentModule

GrammarSource = Machine | str | os.PathLike[str]
"""A machine, the text of a grammar, or the path of either."""
Symbols = str | Sequence[str] | Mapping[str, int] | None
"""An alphabet as the user gives it: "ab", "a,b", a list, or each symbol with a network's number."""

_TABLES = (".xlsx", ".parquet")


def name_of(source: object, otherwise: str) -> str:
    """Return the file name of `source`, or `otherwise` if it is not a path."""
    return Path(str(source)).name if is_path(source) else otherwise


def as_language(source: GrammarSource, encoding: str | None) -> Grammar | Machine:
    """Return the machine or grammar that `source` is, names or spells out."""
    if isinstance(source, Machine):
        return source
    if not isinstance(source, str | os.PathLike):
        raise OptionError(f"expected a grammar or a machine, found a {type(source).__name__}")
    if is_path(source) and holds_arrays(source):
        return load_machine(source)
    with errors_in(os.fspath(source) if is_path(source) else "the grammar given as text"):
        return parse_grammar(read_text(source, encoding) if is_path(source) else str(source))


def as_grammar(source: GrammarSource | Grammar, encoding: str | None) -> Grammar:
    """Return the grammar of `source`, converting a machine to its productions."""
    language = source if isinstance(source, Grammar) else as_language(source, encoding)
    return language.productions if isinstance(language, Machine) else language


def is_language(source: Any, encoding: str | None) -> bool:
    """Return whether `source` is a grammar or a machine, and not strings or a black box."""
    if not is_path(source):
        return isinstance(source, str | Machine)
    if (suffix := Path(source).suffix.lower()) in (".onnx", *_TABLES, ".csv", ".tsv"):
        return False
    if suffix == ".lark" or holds_arrays(source):
        return True
    lines = ("".join(line.split()).lstrip("?!") for line in read_text(source, encoding).split("\n"))
    return any(line.startswith("start:") for line in lines)


def recurrent_network(source: Any, options: ModelOptions) -> "Recurrent | RecurrentModule | None":
    """Open `source` if it is a network in ONNX or PyTorch. The options are for nothing else."""
    if (torch := sys.modules.get("torch")) and isinstance(source, torch.nn.Module):
        from ...models.torch.recurrent import RecurrentModule

        return RecurrentModule(source, options)
    if suffix_of(source) != ".onnx" and type(source).__name__ != "ModelProto":
        if options != ModelOptions():
            raise OptionError("--scores and --threshold are for a recurrent network")
        return None
    from ...models.onnx.recurrent import Recurrent

    return Recurrent(read_onnx(source) if is_path(source) else source, options)


def black_box(
    source: Any, symbols: Symbols, longest: int | None, effort: Effort
) -> BlackBoxTeacher:
    """Return a teacher that asks a function of a string, or an opened recurrent network."""
    alphabet = None if symbols is None else as_alphabet(symbols)
    if callable(source):
        if alphabet is None:
            raise OptionError("a function needs an alphabet: the symbols to ask it about")
        spell = alphabet.joined
        return BlackBoxTeacher(
            lambda words: [_answer(source, spell(word)) for word in words],
            alphabet,
            longest,
            effort,
        )
    network = source
    if alphabet is None:
        if network.symbols is None:
            raise OptionError("the model does not say how many symbols it has; give --alphabet")
        alphabet = Alphabet.of_tokens(map(str, range(network.symbols)))
    numbers = list(symbols.values() if isinstance(symbols, Mapping) else range(len(alphabet)))
    if not set(numbers) <= set(range(min(network.symbols or 256, 256))):
        raise ModelError(
            f"the model has {counted(network.symbols, 'symbol')}, and --alphabet {max(numbers) + 1}"
        )
    table = bytes(numbers).ljust(256)

    def ask(words: Sequence[Word]) -> Iterable[bool]:
        return network.accepts([word.translate(table) for word in words])  # type: ignore[no-any-return]

    return BlackBoxTeacher(ask, alphabet, longest, effort, shortest=1)


def known_strings(
    source: Any, alphabet: Alphabet, encoding: str | None, *, all_positive: bool
) -> dict[Word, bool]:
    """Read the strings that are given beside a teacher, if there are any."""
    if source is None:
        return {}
    with errors_in(os.fspath(source) if is_path(source) else "--known"):
        _, examples = examples_in(
            source, alphabet, encoding, is_noisy=False, all_positive=all_positive, is_settled=True
        )
    return dict(examples)


def examples_in(
    source: Any,
    alphabet: Alphabet | None,
    encoding: str | None,
    *,
    is_noisy: bool,
    all_positive: bool,
    is_settled: bool = False,
) -> tuple[Alphabet, list[tuple[Word, bool]]]:
    """Read labelled strings, and return their alphabet and each as a word with its label.

    Repeated strings count once and must agree in their label, unless `is_noisy`. Spaces in the
    strings may stand between the symbols, unless the alphabet `is_settled` by a teacher.
    """
    rows = _labelled(source, encoding, all_positive)
    if len(rows) > limits.EXAMPLES:
        raise DataError(f"{len(rows):,} strings pass the limit of {limits.EXAMPLES:,}")
    if alphabet is None:
        alphabet = Alphabet.of_tokens(sorted({symbol for row in rows for symbol in row.symbols}))
    has_spaces = any(len(row.text.split()) > 1 for row in rows)
    if has_spaces and not (is_settled or alphabet.spaces or alphabet.has_space_in_a_symbol):
        alphabet = Alphabet(alphabet.symbols, " ")
    first: dict[Word, labelled.Labelled] = {}
    examples = []
    for row in rows:
        text = row.text or alphabet.separator.join(row.symbols)
        if (word := alphabet.word(text)) is None:  # a cell may be padded, or use tabs
            word = alphabet.word((alphabet.separator or " ").join(text.split()))
        if word is None:
            raise DataError(f"the alphabet cannot spell {quote(text[:60])}", line=row.line)
        if len(word) > limits.EXAMPLE_LENGTH:
            cause = f"the string passes the limit of {limits.EXAMPLE_LENGTH:,} symbols"
            raise DataError(cause, line=row.line)
        if (other := first.setdefault(word, row)).label != row.label and not is_noisy:
            where = f", here and on line {other.line}" if other.line else ""
            cause = f"{quote(text[:60])} is labelled both ways{where}; --noise allows wrong labels"
            raise DataError(cause, line=row.line)
        if is_noisy or other is row:
            examples.append((word, row.label))
    return alphabet, examples


def _labelled(source: Any, encoding: str | None, all_positive: bool) -> list[labelled.Labelled]:
    """Return the rows of a file, a frame, a mapping or an iterable of pairs."""
    if is_path(source) and all_positive:
        lines = enumerate(read_text(source, encoding).split("\n"), 1)
        return labelled.with_symbols((text, True, line) for line, text in lines if text.strip())
    if is_path(source) and Path(source).suffix.lower() not in _TABLES:
        return labelled.parse_labelled(read_text(source, encoding))
    if is_path(source) or hasattr(source, "columns"):
        from ...files.tables import Reading, open_table, read_whole
        from ...logic.features import Category

        table = open_table(source, Reading(encoding, totals=False))
        cells = read_whole(table, dict.fromkeys(table.columns, Category)).astype(object).fillna("")
        return labelled.from_rows(list(enumerate([table.columns, *cells.to_numpy().tolist()], 1)))
    pairs: Iterable[Any] = source.items() if isinstance(source, Mapping) else source
    try:
        pairs = list(pairs)
        if all(isinstance(each, str) for each in pairs):
            pairs = [(text, True) for text in pairs]
        return labelled.with_symbols((text, label, None) for text, label in pairs)
    except (AttributeError, TypeError, ValueError):
        raise OptionError("expected a grammar, a black box, or pairs of string and label") from None


def as_alphabet(symbols: str | Sequence[str] | Mapping[str, int]) -> Alphabet:
    if isinstance(symbols, str) and "," in symbols.strip(","):
        symbols = [symbol.strip() for symbol in symbols.split(",")]
    if not symbols or "" in list(symbols):
        raise OptionError(f"an alphabet is given as ab or as a,b and not as {symbols!r}")
    return Alphabet.of_tokens(symbols)


def _answer(function: Any, text: str) -> bool:
    """Return the function's answer for `text`, or raise ModelError if it gives no truth value."""
    try:
        answer = function(text)
    except Exception as error:  # the user's code may raise anything
        raise ModelError(f"the function fails on {quote(text)}: {error!r}") from error
    if isinstance(answer, float) and answer not in (0, 1):
        raise ModelError(f"the function gives {answer} for {quote(text)}, and not true or false")
    return bool(answer)
