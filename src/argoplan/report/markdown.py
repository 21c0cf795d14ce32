"""The comment on a pull request, in GitHub's markdown."""

import re
from collections.abc import Sequence
from html import escape
from itertools import groupby

from argoplan.model.plan import Plan
from argoplan.report.changes import ChangeWriter
from argoplan.report.coverage import coverage, reproduction
from argoplan.report.document import Line, Listing, Part, Section, Span, Table, Words, codes, prose
from argoplan.report.fitting import Box, Rows, Stack, Whole, size_of
from argoplan.report.problems import warning_parts
from argoplan.report.risks import risk_parts
from argoplan.report.text import clip, count, printable, safe_url
from argoplan.report.verdict import verdict

_FORMS = {"plain": "{}\n\n", "heading": "#### {}\n\n", "small": "<sub>{}</sub>\n\n"}
_LONGEST = 600
_TICKS = re.compile(r"`+")
_WORD = re.compile(r"`[^`]+`[.,;:]?|\S+")
_HARMLESS = re.compile(r"\(?(?!www\.|gh-\d)[^\W_]+(?:['-][^\W_]+)*\)?[.,;:]?", re.IGNORECASE)


def render_markdown(
    plan: Plan, *, limit: int | None = 65_535, full_plan_url: str = "", notes: Sequence[str] = ()
) -> str:
    """At most `limit` bytes of UTF-8. `notes` are trusted markdown, shown under the verdict."""
    url = safe_url(full_plan_url)
    boxes = _Boxes(url)
    title = _inline([prose(clip(plan.context.title, 80))]) or "argoplan"
    link = f" · [full plan]({url})" if url else ""
    footer = [_inline(coverage(plan)) + link, _inline(reproduction(plan))]
    head = f"### {title} · {verdict(plan)}\n\n"
    frame = [*(f"{note}\n\n" for note in notes), f"<sub>{'<br>'.join(filter(None, footer))}</sub>\n"]
    writer, above = ChangeWriter(plan), risk_parts(plan)
    risks = boxes.stack([*(Section([part], name="versions", rank=1) for part in writer.lead()), *above])
    changes = boxes.stack(writer.parts(titled=bool(above)))
    warnings = boxes.stack(warning_parts(plan))

    room = size_of(head + "".join(frame)) + risks.size + changes.size + warnings.size if limit is None else limit
    if size_of(head) > room:
        return clip(verdict(plan), room // 3) if room >= 3 else ""
    room -= size_of(head)
    for index, text in enumerate(frame):
        frame[index] = Whole(text).within(room)
        room -= size_of(frame[index])
    # Deletions and failures have the first call on the room, but their longest lists do not crowd out every diff.
    first = boxes.fitted(risks, room - min(changes.size + warnings.size, room // 3 if room > 6_000 else 0))
    room -= size_of(first)
    last = boxes.fitted(warnings, max(room - changes.size, room // 8))
    middle = boxes.fitted(changes, room - size_of(last))
    return "".join([head, *frame[:-1], first, middle, last, frame[-1]])


class _Boxes:
    def __init__(self, url: str) -> None:
        self._where = f"the [full plan]({url})" if url else "`argoplan diff -o html`"

    def fitted(self, stack: Stack, room: int) -> str:
        if not stack.size:
            return ""
        return stack.within(room) or Whole(self._cut([""] * len(stack.boxes))).within(room)

    def stack(
        self, parts: Sequence[Part], opening: str = "", closing: str = "", name: str = "", rank: int = 0
    ) -> Stack:
        boxes: list[Box] = []
        for is_list, run in groupby(parts, key=lambda part: isinstance(part, Line) and part.style == "bullet"):
            if is_list:
                rows = [f"- {_inline(part.words)}\n" for part in run if isinstance(part, Line)]
                boxes.append(Rows("", rows, "\n", lambda number: self._more(number, "line")))
            else:
                boxes += map(self._box, run)
        return Stack(opening, boxes, closing, self._cut, name, rank)

    def _box(self, part: Part) -> Box:
        if isinstance(part, Line):
            return Whole(_FORMS[part.style].format(_inline(part.words)))
        if isinstance(part, Table):
            rows = [
                "| " + " | ".join(_inline(cell, in_table=True) for cell in row) + " |\n"
                for row in (part.head, *part.rows)
            ]
            opening = rows[0] + "|---" * len(part.head) + "|\n"
            return Rows(opening, rows[1:], "\n", lambda number: self._more(number, "row"))
        if isinstance(part, Listing):
            rows = ["".join(_fence_safe(line) + "\n" for line in piece) for piece in part.pieces]
            fence = _fence_for("".join(rows), 3)
            noun = "hunk" if any(piece[1:] for piece in part.pieces) else "line"
            return Rows(f"{fence}{part.language}\n", rows, f"{fence}\n\n", lambda number: self._more(number, noun))
        if not part.summary:
            return self.stack(part.parts, name=part.name, rank=part.rank)
        opening = f"<details><summary>{_inline_html(part.summary)}</summary>\n\n"
        return self.stack(part.parts, opening, "</details>\n\n", part.name, part.rank)

    def _more(self, number: int, noun: str) -> str:
        return f"*Cut to fit: {count(number, f'more {noun}')}, in {self._where}.*\n\n"

    def _cut(self, names: list[str]) -> str:
        named = [clip(name, 50) for name in names if name]
        what = _inline(codes(named, 4, len(names) - len(named))) if named else count(len(names), "part")
        return f"*Cut to fit:* {what}. See {self._where}.\n\n"


def _inline(words: Words, *, in_table: bool = False) -> str:
    """Whatever could be markup, a mention or a reference goes into a code span."""
    text = "".join(word if isinstance(word, str) else _span(word) for word in words)
    return text.replace("|", "\\|") if in_table else text


def _inline_html(words: Words) -> str:
    """For inside a <summary>, where GitHub reads no markdown."""
    return "".join(word if isinstance(word, str) else _html_span(word) for word in words)


def _fence_safe(text: str) -> str:
    """Parsers cap the length of a fence, so a zero-width space breaks up longer runs of backticks."""
    return printable(text).replace("`" * 16, "`" * 15 + "\u200b`\u200b")


def _fence_for(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in _TICKS.findall(text))])


def _span(span: Span) -> str:
    if span.style == "strong":
        return f"**{span.text}**"
    if span.style == "prose":
        words = _WORD.findall(clip(span.text, _LONGEST))
        if words and re.fullmatch(r"\d+[.)]+[.,;:]?", words[0]):  # It would start a list.
            return " ".join([_code(words[0]), *map(_prose_word, words[1:])])
        return " ".join(map(_prose_word, words))
    text = f"[{_code(span.text)}]({span.link})" if span.link else _code(span.text)
    return f"**{text}**" if span.style == "name" else text


def _prose_word(word: str) -> str:
    if _HARMLESS.fullmatch(word):
        return word
    bare = word[:-1] if len(word) > 1 and word[-1] in ".,;:" else word
    quoted = len(bare) > 2 and bare[0] == bare[-1] == "`"
    return _code(bare[1:-1] if quoted else bare) + word[len(bare) :]


def _code(text: str) -> str:
    text = _fence_safe(clip(text, _LONGEST)).strip() or '""'
    fence = _fence_for(text, 1)
    pad = " " if "`" in text or text.endswith("\\") else ""
    return f"{fence}{pad}{text}{pad}{fence}"


def _html_span(span: Span) -> str:
    if span.style == "strong":
        return f"<b>{span.text}</b>"
    text = printable(clip(span.text, _LONGEST))
    harmless = span.style == "prose" and all(map(_HARMLESS.fullmatch, text.split(" ")))
    return escape(text) if harmless else f"<code>{escape(text)}</code>"
