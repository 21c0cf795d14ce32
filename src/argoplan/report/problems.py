"""The parts of a report that say what is broken or not evaluated."""

import re
import shlex
from collections.abc import Sequence

from argoplan.model.gaps import Cause, Gap, Unknown
from argoplan.model.plan import Outcome, Plan, Problem, Status
from argoplan.report.coverage import unchecked_syncs
from argoplan.report.document import Line, Listing, Part, Section, Words, code, codes, few, joined, prose, strong
from argoplan.report.text import agree, clip, count, listed, location, plural

_OPEN_PROBLEMS = 3
_MESSAGES_ALIKE = 20  # That are quoted, of those that differ only by their subjects' names.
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
    return Problem(gap.kind, gap.name, gap.detail, gap.file, gap.line, status, gap.caused_by, id=gap.id)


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
            names.setdefault((gap.kind, why_unknown(gap)), []).append(plan.title_of(gap.id, gap.name))
    lines = [
        Line(
            [prose(agree(len(own), kind, plural(kind))), " ", *codes(list(dict.fromkeys(own)), 5), ": ", prose(why)],
            "bullet",
        )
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
        if sections := [section for alike in _alike(problems) for section in _errors(alike, plan)]:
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


def _alike(problems: Sequence[Problem]) -> list[list[list[Problem]]]:
    """Grouped by message, and those groups by what their messages are but for their subjects' names."""
    by_message: dict[tuple[str, Status, bool, str], list[Problem]] = {}
    for item in problems:
        by_message.setdefault((item.kind, item.status, _is_touched(item), item.message), []).append(item)
    by_shape: dict[object, list[list[Problem]]] = {}
    for key, same in by_message.items():
        first = same[0]
        shape = first.message.replace(first.name, "") if first.has_subject else first.message
        by_shape.setdefault((*key[:-1], shape), []).append(same)
    return list(by_shape.values())


def _titles(problems: Sequence[Problem], plan: Plan) -> list[str]:
    """Each name once, with the places where it has the problem, if it is in several."""
    places: dict[str, dict[str, None]] = {}
    for item in problems:
        places.setdefault(item.name, {})[plan.qualifiers.get(item.id, "")] = None
    return [f"{name} ({listed(list(own), 4)})" if any(own) else name for name, own in places.items()]


def _subject(same: list[Problem], plan: Plan) -> Words:
    first = same[0]
    places = list(dict.fromkeys(location(item.file, item.line) for item in same if item.file))
    if not first.has_subject:
        return codes(places, 3)
    kind = first.kind if len(same) == 1 else count(len(same), first.kind)
    where: Words = [" at ", *codes(places, 2)] if places else []
    return [prose(kind), " ", *codes(_titles(same, plan), 5), *where]


def _errors(alike: list[list[Problem]], plan: Plan) -> list[Section]:
    if len(alike) <= _OPEN_PROBLEMS:
        return [_error(same, plan) for same in alike]
    first, rest = _error(alike[0], plan), [item for same in alike[1:] for item in same]
    summary = [f"{len(rest):,} more fail in the same way: ", *codes(_titles(rest, plan), 5)]
    return [first._replace(parts=[*first.parts, Section(_messages(alike[1:], plan), summary, rank=1)])]


def _messages(alike: list[list[Problem]], plan: Plan) -> list[Part]:
    """Each under its own subject, so that none is given the message of another."""
    quoted = alike[:_MESSAGES_ALIKE]
    parts: list[Part] = [Section([Line(_subject(same, plan)), _listing(same[0].message)]) for same in quoted]
    if rest := [item for same in alike[_MESSAGES_ALIKE:] for item in same]:
        parts.append(Line(["Likewise: ", *codes(_titles(rest, plan), 100)]))
    return parts


def _error(same: list[Problem], plan: Plan) -> Section:
    first = same[0]
    causes = list(dict.fromkeys(file for item in same for file in item.caused_by))
    subject = joined([_subject(same, plan), ["from ", *codes(causes, 3)] if causes else []], " · ")
    parts: list[Part] = [*([Line(subject)] if subject else []), _listing(first.message)]
    if first.has_subject:
        again: Words = []
        if first.kind == "Application" and plan.context.command:
            again = [" Reproduce: ", code(shlex.join([*plan.context.command, f"--app={first.name}"]))]
        whose = agree(len(same), "Its", "Their")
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
    """What the change does not touch would repeat on every pull request, so it is one closed line."""
    # Advice on the roots may be what mends such a failure, and an assumption may be why nothing seems to change.
    needs_advice = bool(plan.errors) or any(gap.fails and gap.cause is not Cause.BROKEN for gap in plan.gaps)
    news, standing = (_assumed_apis(plan), []) if plan.outcome is Outcome.UNCHANGED else ([], _assumed_apis(plan))
    news += unchecked_syncs(plan)
    news += _inventory(plan)
    gaps = [gap for gap in plan.gaps_of(Unknown.RESOURCES) if not gap.fails]
    touched = [as_problem(gap) for gap in gaps if gap.touched]
    touched += (item for item in plan.warnings if needs_advice or not item.standing)
    untouched = [as_problem(gap) for gap in gaps if not gap.touched]
    untouched += (item for item in plan.warnings if item.standing and not needs_advice)
    news += (_warning(alike, plan) for alike in sorted(_alike(touched), key=lambda it: not _is_touched(it[0][0])))
    standing += (_warning(alike, plan) for alike in _alike(untouched))
    parts: list[Part] = [Section([Line(["Notes"], "heading"), *few(news, "note")], name="notes")] if news else []
    if standing:
        summary = [f"{count(len(standing), 'standing note')} about this repository"]
        parts.append(Section(standing, summary, name="standing notes", rank=1))
    return parts


def _warning(alike: list[list[Problem]], plan: Plan) -> Part:
    """What a fixed or already broken app said is a click away: it is no news about this change."""
    problems = [item for same in alike for item in same]
    first = problems[0]
    state = _WARNINGS[first.status].replace(" is ", agree(len(problems), " is ", " are "))
    subject = [*_subject(problems, plan), *([state] if state and first.has_subject else [])]
    if _is_touched(first):
        causes = list(dict.fromkeys(file for item in problems for file in item.caused_by))
        it = agree(len(problems), "it", "them")
        subject += [", so what ", *codes(causes, 2), f" would do to {it} is ", strong("unknown")]
    if alike[1:]:
        return Section(_messages(alike, plan), subject, name=first.name)
    if first.status in (Status.FAILED, Status.FIXED):
        return Section([_listing(first.message)], subject or ["Broken at the base"], name=first.name)
    lead, _, rest = first.message.partition("\n")
    line = Line(joined([subject, [prose(lead)]], ": "), "bullet")
    return Section([line, _listing(rest)], name=first.name) if rest else line


def _is_touched(problem: Problem) -> bool:
    return problem.has_subject and bool(problem.caused_by)


def _inventory(plan: Plan) -> list[Line]:
    if (preview := plan.inventory) is None:
        return []
    sides = (("lose ", preview.lost), ("gain ", preview.gained))
    effects = joined(([verb, *codes(names, 8)] for verb, names in sides if names), ", and ")
    lead: Words = ["The edit to the inventory in ", code(preview.file), " changes no cluster. Once the clusters match"]
    return [Line([*lead, " it, the sets ", *effects], "bullet")]


def _assumed_apis(plan: Plan) -> list[Part]:
    gaps = plan.gaps_of(Unknown.API)
    apis, apps = list(dict.fromkeys(gap.detail for gap in gaps)), list(dict.fromkeys(gap.name for gap in gaps))
    asks = agree(len(apps), " asks", " ask")
    words: Words = [
        *(*codes(apps, 3), asks, " whether the cluster serves ", *codes(apis, 4), ". Nothing says so, so it is "),
        *(strong("assumed not to"), "; a cluster's ", code("api-versions"), " in ", code("clusters"), " settles that"),
    ]
    return [Line(words, "bullet")] if gaps else []
