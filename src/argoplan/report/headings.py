"""What a report says of a group of apps, above their diffs: who they are, where they run, and why they change."""

from collections import Counter
from collections.abc import Sequence
from urllib.parse import quote

from argoplan.model.changes import Action, AppChange
from argoplan.report.document import Line, Part, Section, Span, Words, code, codes, joined, prose, strong
from argoplan.report.grouping import Group
from argoplan.report.text import agree, count, listed, safe_url

_INLINE_NAMES = 5
_BESIDES = "besides the common change"


def heading(apps: Sequence[AppChange], relation: str, lacking: list[str], argocd_url: str) -> list[Part]:
    first = apps[0]
    new = "new " if first.action is Action.ADDED and not first.previous else ""
    names = [app.title for app in apps]
    listing: list[Part] = []
    subject: Words
    if len(apps) == 1:
        subject = joined([[strong("New app")] if new else [], [_name(first, argocd_url)]], " ")
    elif len(apps) <= _INLINE_NAMES:
        subject = [
            strong(count(len(apps), f"{new}app")),
            ": ",
            *joined(([_name(app, argocd_url)._replace(style="code")] for app in apps), ", "),
        ]
    else:
        subject = [strong(count(len(apps), f"{new}app")), *([", all but ", *codes(lacking, 4)] if lacking else [])]
        listing = [Section([Line(codes(names, 100))], codes(names, 3), rank=1, previewed=True)]
    causes = list(dict.fromkeys(file for app in apps for file in app.caused_by))
    facts: list[Words] = [
        subject,
        [relation] if relation else [],
        *([] if relation == _BESIDES else [_owner(apps), _clusters(apps), _sync(apps)]),
        ["from ", *codes(causes, 2, max(app.more_causes for app in apps))] if causes else [],
    ]
    return [Line(joined(facts, " · ")), *listing]


def relation_of(item: Group, groups: list[Group], largest: list[frozenset[int]]) -> tuple[str, list[int]]:
    """How a group stands to one that holds all its apps and more, and the few of those that it lacks."""
    wider = next(
        (apps for apps in reversed(largest) if len(apps) > len(item.apps) and apps.issuperset(item.apps)), None
    )
    if wider:
        lacking = sorted(wider.difference(item.apps)) if len(wider) < 2 * len(item.apps) else []
        return _BESIDES, lacking
    members = frozenset(item.apps) if len(item.apps) > 1 and item is groups[-1] else frozenset()
    return "common to all" if any(members.issuperset(other.apps) for other in groups[:-1] if members) else "", []


def remarks_on(apps: Sequence[AppChange]) -> list[Part]:
    unread = sorted({path for app in apps for path in app.unread})
    remarks: list[Words] = [
        [strong("Fixed:"), " does not render at the base, so there is nothing to compare with."]
        if all(app.head_known and not app.base_known for app in apps)
        else [],
        ["Not rendered, so the effect on resources is unknown."] if not any(app.head_known for app in apps) else [],
        [strong("Changed, unread:"), " ", *codes(unread, 5), " (encrypted, so the effect is unknown)."]
        if unread
        else [],
    ]
    return [Line(words) for words in remarks if words]


def contents(apps: Sequence[AppChange]) -> Words:
    """What new apps hold: a few resources by name, and more by kind."""
    resources = [resource for app in apps for resource in app.resources]
    if not resources:
        return [agree(len(apps), "Its Application", "Their Applications")]
    if len(resources) <= _INLINE_NAMES:
        return joined(([prose(item.kind), " ", code(item.name)] for item in resources), ", ")
    kinds = Counter(item.kind for item in resources).most_common()
    shown: list[Words] = [[prose(count(number, kind))] for kind, number in kinds[:_INLINE_NAMES]]
    rest = sum(number for _, number in kinds[_INLINE_NAMES:])
    return joined([*shown, [f"{rest:,} more"] if rest else []], ", ")


def removed_parts(apps: list[AppChange]) -> list[Part]:
    if not apps:
        return []
    number = sum(len(app.resources) for app in apps)
    unknown = "" if all(app.base_known for app in apps) else "others unknown" if number else "resources unknown"
    causes = list(dict.fromkeys(file for app in apps for file in app.caused_by))
    facts: list[Words] = [
        [strong(f"{count(len(apps), 'app')} removed"), ": ", *codes([app.title for app in apps], _INLINE_NAMES)],
        [listed([count(number, "resource") if number or not unknown else "", unknown])],
        ["from ", *codes(causes, 2)] if causes else [],
    ]
    return [Line(joined(facts, " · "))]


def app_url(pattern: str, app: AppChange) -> str:
    if not pattern:
        return ""
    if "{name}" not in pattern:
        pattern = pattern.rstrip("/") + "/applications/{namespace}/{name}"
    name, namespace = (quote(text, safe="", errors="replace") for text in (app.name, app.namespace))
    return safe_url(pattern.replace("{name}", name).replace("{namespace}", namespace))


def _name(app: AppChange, argocd_url: str) -> Span:
    return Span(app.title, "name", app_url(argocd_url, app))


def _owner(apps: Sequence[AppChange]) -> Words:
    owner = apps[0].owner
    if not owner or any(app.owner != owner for app in apps):
        return []
    kind, _, name = owner.partition("/")
    return ["set " if kind == "ApplicationSet" else "under ", code(name)]


def _clusters(apps: Sequence[AppChange]) -> Words:
    clusters = list(dict.fromkeys(app.cluster for app in apps if app.cluster))
    if len(clusters) > 1:
        return [count(len(clusters), "cluster")]
    return ["on ", code(clusters[0])] if clusters else []


def _sync(apps: Sequence[AppChange]) -> Words:
    manual = sum(not app.automated for app in apps)
    return ["auto-sync" if not manual else "manual sync" if manual == len(apps) else f"{manual:,} with manual sync"]
