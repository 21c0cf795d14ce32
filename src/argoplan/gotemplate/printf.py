"""fmt.Sprintf's format strings. Go reports a bad format in the result, as in `%!d(MISSING)`, and never fails."""

import operator
import re
from collections.abc import Iterator, Sequence
from typing import Any

from argoplan.gotemplate.budget import spend
from argoplan.gotemplate.printing import format_value
from argoplan.gotemplate.text import join, valid
from argoplan.gotemplate.values import is_integer, type_of
from argoplan.gotemplate.verbs import Spec, format_with

_LARGEST_NUMBER = 1_000_000
_FLAGS = re.compile(r"[-+# 0]*")
_DIGITS = re.compile(r"[0-9]*")


def sprintf(template: str, *values: Any) -> str:
    # By far the commonest use: only plain `%s` and `%v`, each with its string.
    texts = template.replace("%v", "%s").split("%s", len(values))
    if len(texts) == len(values) + 1 and template.count("%") == len(values) and all(type(v) is str for v in values):
        return join("", map(operator.add, texts, [*values, ""]))
    return join("", _Format(template, values).pieces())


class _Format:
    def __init__(self, text: str, values: Sequence[Any]) -> None:
        self._text = text
        self._values = values
        self._at = 0
        self._next_value = 0
        self._reordered = False
        self._bad_index = False

    def pieces(self) -> Iterator[str]:
        while (percent := self._text.find("%", self._at)) >= 0:
            spend(2)
            yield self._text[self._at : percent]
            self._at = percent + 1
            yield from self._directive()
        yield self._text[self._at :]
        if not self._reordered and (unused := self._values[self._next_value :]):
            labelled = ("<nil>" if value is None else f"{type_of(value)}={format_value(value)}" for value in unused)
            yield f"%!(EXTRA {join(', ', labelled)})"

    def _directive(self) -> Iterator[str]:
        self._bad_index = False
        flags = self._scan(_FLAGS)
        indexed = self._index()
        if self._take("*"):
            width, indexed = self._starred(), False
            if width is None:
                yield "%!(BADWIDTH)"
            elif width < 0:
                width, flags = -width, flags.replace("0", "") + "-"
        else:
            width = self._number()
            self._bad_index |= indexed and width is not None
        precision = None
        if self._at + 1 < len(self._text) and self._take("."):
            self._bad_index |= indexed
            indexed = self._index()
            if self._take("*"):
                precision, indexed = self._starred(), False
                if precision is None or precision < 0:
                    precision = None
                    yield "%!(BADPREC)"
            else:
                precision = self._number() or 0
        if not indexed:
            self._index()
        verb = valid(self._text[self._at : self._at + 1])
        self._at += 1
        yield self._apply(Spec(verb, flags, width or 0, precision))

    def _apply(self, spec: Spec) -> str:
        if not spec.verb:
            return "%!(NOVERB)"
        if spec.verb == "%":
            return "%"
        if self._bad_index:
            return f"%!{spec.verb}(BADINDEX)"
        if self._next_value >= len(self._values):
            return f"%!{spec.verb}(MISSING)"
        self._next_value += 1
        return format_with(spec, self._values[self._next_value - 1])

    def _scan(self, pattern: re.Pattern[str]) -> str:
        match = pattern.match(self._text, self._at)
        found = match[0] if match else ""
        self._at += len(found)
        return found

    def _take(self, char: str) -> bool:
        found = self._text.startswith(char, self._at)
        self._at += found
        return found

    def _number(self) -> int | None:
        digits = self._scan(_DIGITS)
        number = _small_number(digits)
        if digits and number is None:
            self._at = len(self._text)
        return number

    def _starred(self) -> int | None:
        """A width or a precision that the next value gives."""
        if self._next_value >= len(self._values):
            return None
        value = self._values[self._next_value]
        self._next_value += 1
        return int(value) if is_integer(value) and abs(value) <= _LARGEST_NUMBER else None

    def _index(self) -> bool:
        """Read an `[n]`, if one is here, and say whether it was well formed."""
        if not self._take("["):
            return False
        self._reordered = True
        closing = self._text.find("]", self._at) if self._at + 1 < len(self._text) else -1
        spend((len(self._text) - self._at) // 1024 if closing < 0 else 0)
        number = _small_number(self._text[self._at : closing]) if closing >= 0 else None
        self._at = max(self._at, closing + 1)
        if number is not None and 1 <= number <= len(self._values):
            self._next_value = number - 1
        else:
            self._bad_index = True
        return number is not None


def _small_number(digits: str) -> int | None:
    """Go looks at the size before it takes each digit, so the last one may pass the bound."""
    significant = digits.lstrip("0") or "0"
    if not (digits.isascii() and digits.isdigit()) or len(significant) > 8:
        return None
    return int(significant) if int(significant) // 10 <= _LARGEST_NUMBER else None
