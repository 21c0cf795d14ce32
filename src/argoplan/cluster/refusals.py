"""Reads an API server's answer. It gives some causes in words alone, so this is the one place that reads those."""

import re

from argoplan.cluster.control_plane import Reply
from argoplan.manifests.values import dig_list, dig_text
from argoplan.model.dry_runs import Refusal, Verdict
from argoplan.model.notes import Code, note

_LONGEST = 400
_UNKNOWN_FIELD = re.compile(r'unknown field \\"(.+?)\\"')
_OFF_SCHEMA = re.compile(r"failed to create typed patch object \(.*?\): (?:errors:\s+)?", re.DOTALL)
_UNCONVERTED = re.compile(r"failed to convert new object .*? unable to convert unstructured object to .*?Kind=\w+: ")
_UNDECODED = re.compile(r'^\w+ in version "\w+" cannot be handled as an? \w+: (?:json: )?')
_GO_FIELD = re.compile(r"(?<= into )Go struct field \w+\.")
_BY_POLICY = re.compile(r"ValidatingAdmissionPolicy '|violates PodSecurity")
_OURS = re.compile(r"feature[- ]?gate|failed to configure (?:policy|binding)", re.IGNORECASE)
_VALUE = re.compile(
    r'^((?:Invalid|Unsupported|Duplicate) value): ("(?:[^"\\]|\\.)*"|[\w.&*\[\]]*[{\[].*[}\]]|[^:]*)(?=: |$)', re.DOTALL
)
_GO_VALUE = re.compile(r"(?<=, got )[^\n]*")
_MAY_BE_SECRET = re.compile(r"pass|pwd|secret|token|cred|auth|key$|value$|data", re.IGNORECASE)
_SHORT_VALUE = 70


def ignored_fields(reply: Reply) -> list[str]:
    return [path for warning in reply.warnings for path in _UNKNOWN_FIELD.findall(warning)]


def verdict_of(reply: Reply) -> Verdict:
    """Of a reply that is no success."""
    said, causes = dig_text(reply.body, "message"), dig_list(reply.body, "details", "causes")
    if typed := _OFF_SCHEMA.search(said):
        faults = _GO_VALUE.sub("another type", said[typed.end() :]).splitlines()
        return Verdict(Refusal(_cut("; ".join(map(str.strip, faults))), off_schema=True))
    if unconverted := _UNCONVERTED.search(said):
        return Verdict(Refusal(_cut(said[unconverted.end() :])))
    by_policy = bool(_BY_POLICY.search(said))
    if causes and not by_policy:
        # A CRD's rules are not run on an object that fails its schema, and the server says so as a further cause.
        causes = [cause for cause in causes if cause.get("field") != "<nil>"] or causes
        message = _cut("; ".join(dict.fromkeys(map(_cause, causes))))
    else:
        message = _cut(_GO_FIELD.sub("", _UNDECODED.sub("", said.partition(" is forbidden: ")[2] or said)))
    if reply.status not in (400, 403, 413, 422) or _OURS.search(said):
        return Verdict(unknown=note(Code.UNCHECKED_SERVER_LACKS, message))
    fields = tuple(dict.fromkeys(filter(None, (dig_text(cause, "field") for cause in causes))))
    lacking = bool(causes) and all(cause.get("reason") == "FieldValueRequired" for cause in causes)
    return Verdict(Refusal(message, fields, invalid=reply.status in (400, 422), mendable=by_policy or lacking))


def _cause(cause: dict[str, str]) -> str:
    field = cause.get("field", "")

    def shown(match: re.Match[str]) -> str:
        is_plain = len(match[2]) <= _SHORT_VALUE and "{" not in match[2] and not _MAY_BE_SECRET.search(field)
        return match[0] if is_plain else match[1]

    # Some go on with a diff of the whole object, or with the regular expression that a name must match.
    text = _VALUE.sub(shown, cause.get("message", ""), count=1).partition("\n")[0].partition(" (e.g. ")[0]
    return text if field in ("", "[]", "<nil>") else f"{field}: {text}"


def _cut(text: str) -> str:
    """Between words: the redactor would not know half a secret."""
    return text if len(text) <= _LONGEST else text[:_LONGEST].rpartition(" ")[0] + " …"
