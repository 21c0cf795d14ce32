"""The parts of a report that say what is broken or not evaluated."""

import re
import shlex
from collections import Counter
from collections.abc import Callable, Sequence

from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.plan import Plan, Problem, Status
from argoplan.report.document import Line, Listing, Part, Section, Words, code, codes, few, joined, prose, strong
from argoplan.report.text import agree, clip, count, location, plural, tallied

_OPEN_PROBLEMS = 3
_MESSAGE_LINES = 12
_MESSAGE_WIDTH = 110
_HEADINGS = {
    Cause.BROKEN: "Failures",
    Cause.ALREADY_BROKEN: "Broken before this change",
    Cause.NOT_EVALUATED: "Not evaluated",
}
_WARNINGS = {
    Status.FAILED: " is broken at the base as well",
    Status.NOT_EVALUATED: " is not evaluated",
    Status.FIXED: " is broken at the base, and fixed here",
    Status.NOTICE: "",
}


def as_problem(gap: Gap) -> Problem:
    status = Status.NOT_EVALUATED if gap.cause is Cause.NOT_EVALUATED else Status.FAILED
    return Problem(gap.kind, gap.name, gap.detail, gap.file, gap.line, status, gap.caused_by)


def failures(plan: Plan) -> list[Problem]:
    return [*(as_problem(gap) for gap in plan.gaps if gap.fails), *plan.errors]


def why_unknown(gap: Gap) -> str:
    """Of a gap of deletions."""
    lack = "is not evaluated" if gap.cause is Cause.NOT_EVALUATED else "does not render at the base"
    return gap.detail or f"what it holds is deleted, and it {lack}" if gap.cascades or gap.detail else f"it {lack}"


def unknown_deletion_parts(plan: Plan) -> list[Part]:
    """Of a failure, its own section says as much."""
    failing = {(gap.id, gap.name) for gap in plan.gaps if gap.fails}
    names: dict[tuple[str, str], list[str]] = {}
    for gap in plan.gaps_of(Unknown.DELETIONS):
        if (gap.id, gap.name) not in failing:
            names.setdefault((gap.kind, why_unknown(gap)), []).append(gap.name)
    lines = [
        Line([prose(agree(len(own), kind, plural(kind))), " ", *codes(tallied(own), 5), ": ", prose(why)], "bullet")
        for (kind, why), own in names.items()
    ]
    heading = Line(["Deletions unknown"], "heading")
    return [Section([heading, *few(lines, "line")], name="unknown deletions")] if lines else []


def error_parts(plan: Plan) -> list[Part]:
    """What the change breaks comes first, apart from what could not be rendered before it either."""
    parts: list[Part] = []
    for cause, heading in _HEADINGS.items():
        problems = [as_problem(gap) for gap in plan.gaps if gap.fails and gap.cause is cause]
        problems += plan.errors if cause is Cause.BROKEN else ()
        if sections := [_error(alike, plan) for alike in _alike(problems)]:
            rest = sections[_OPEN_PROBLEMS:]
            more = [Section(rest, [f"{len(rest):,} more"], rank=1)] if rest[1:] else rest
            body: list[Part] = [*sections[:_OPEN_PROBLEMS], *more, *_way_out(cause, len(problems))]
            parts.append(Section([Line([heading], "heading"), *body], name="failures"))
    return parts


def _way_out(cause: Cause, number: int) -> list[Line]:
    it = agree(number, "it", "them")
    unplanned: Words = [f"list {it} under ", code("unplanned-apps"), " in the target branch's ", code(".argoplan.yaml")]
    if cause is Cause.ALREADY_BROKEN:
        lead = f"{agree(number, 'It fails', 'They fail')} at the base as well. Fix {it}, or name the real "
        return [Line([lead, code("roots"), " and their values, or ", *unplanned, "."])]
    return [Line([f"To merge without a plan of {it}, ", *unplanned, "."])] if cause is Cause.NOT_EVALUATED else []


def _alike(problems: Sequence[Problem], apart: Callable[[Problem], bool] = lambda _: False) -> list[list[Problem]]:
    """Those with one message, or one but for their own names."""
    repeats = Counter(item.message for item in problems)
    alike: dict[tuple[str, Status, bool, str], list[Problem]] = {}
    for item in problems:
        message = item.message.replace(item.name, "") if item.name and repeats[item.message] == 1 else item.message
        alike.setdefault((item.kind, item.status, apart(item), message), []).append(item)
    return list(alike.values())


def _subject(alike: list[Problem]) -> Words:
    first = alike[0]
    places = list(dict.fromkeys(location(item.file, item.line) for item in alike if item.file))
    if not first.has_subject:
        return codes(places, 3)
    kind = first.kind if len(alike) == 1 else count(len(alike), first.kind)
    where: Words = [" at ", *codes(places, 2)] if places else []
    return [prose(kind), " ", *codes(tallied(item.name for item in alike), 5), *where]


def _error(alike: list[Problem], plan: Plan) -> Section:
    first = alike[0]
    causes = list(dict.fromkeys(file for item in alike for file in item.caused_by))
    subject = joined([_subject(alike), ["from ", *codes(causes, 3)] if causes else []], " · ")
    parts: list[Part] = [*([Line(subject)] if subject else []), _listing(first.message)]
    if first.has_subject:
        again: Words = []
        if first.kind == "Application" and plan.context.command:
            again = [" Reproduce: ", code(shlex.join([*plan.context.command, f"--app={first.name}"]))]
        whose = agree(len(alike), "Its", "Their")
        parts.append(Line([f"{whose} effect is unknown, and is not counted as a deletion.", *again]))
    return Section(parts, name=first.name)


def _listing(message: str) -> Listing:
    lines = [clip(line, 1000) for line in message.strip("\n").split("\n")]
    if len(lines) > _MESSAGE_LINES + 1:
        half = _MESSAGE_LINES // 2
        lines[half:-half] = [f"… {len(lines) - _MESSAGE_LINES:,} lines …"]
    return Listing([[line] for line in (lines if lines[1:] else _wrapped(lines[0]))], "text")


def _wrapped(line: str) -> list[str]:
    """Go's tools chain their errors on one line, with the cause last, where a comment would scroll it out of sight."""
    first, *links = re.split(r"(?<=:) |(?<=[a-z][.;]) ", line)
    pieces = [first]
    for link in links:
        if len(pieces[-1]) + len(link) < _MESSAGE_WIDTH:
            pieces[-1] += f" {link}"
        else:
            pieces.append(f"  {link}")
    return pieces


def warning_parts(plan: Plan) -> list[Part]:
    """What a fixed or already broken app said is a click away: it is no news about this change."""
    parts: list[Part] = [*_assumed_apis(plan)]
    gaps = [as_problem(gap) for gap in plan.gaps_of(Unknown.RESOURCES) if not gap.fails]
    groups = _alike([*gaps, *plan.warnings], _is_touched)
    for alike in sorted(groups, key=lambda alike: not _is_touched(alike[0])):
        first = alike[0]
        state = _WARNINGS[first.status].replace(" is ", agree(len(alike), " is ", " are "))
        subject = [*_subject(alike), *([state] if state and first.has_subject else [])]
        if _is_touched(first):
            subject += [", so what ", *codes(first.caused_by, 2), " would do to it is ", strong("unknown")]
        if first.status in (Status.FAILED, Status.FIXED):
            parts.append(Section([_listing(first.message)], subject or ["Broken at the base"], name=first.name))
        else:
            lead, _, rest = first.message.partition("\n")
            parts += [Line(joined([subject, [prose(lead)]], ": "), "bullet"), *([_listing(rest)] if rest else [])]
    return [Section([Line(["Notes"], "heading"), *few(parts, "note")], name="notes")] if parts else []


def _is_touched(problem: Problem) -> bool:
    return problem.has_subject and bool(problem.caused_by)


def _assumed_apis(plan: Plan) -> list[Line]:
    gaps = plan.gaps_of(Unknown.API)
    apis, apps = list(dict.fromkeys(gap.detail for gap in gaps)), list(dict.fromkeys(gap.name for gap in gaps))
    asks = agree(len(apps), " asks", " ask")
    words: Words = [
        *(*codes(apps, 3), asks, " whether the cluster serves ", *codes(apis, 4), ". Nothing says so, so it is "),
        *(strong("assumed not to"), "; a cluster's ", code("api-versions"), " in ", code("clusters"), " settles that"),
    ]
    return [Line(words, "bullet")] if gaps else []
