"""What becomes of one live object, and why."""

from msgspec import Struct
from msgspec.structs import replace

from argoplan.model.risks import When

_URGENCY = {When.NEVER: 0, When.LATER: 1, When.MERGE: 2}


class Disposition(Struct, frozen=True):
    """The texts are for the reader only: never branch on them."""

    when: When
    reason: str
    remedy: str = ""
    certain: bool = True
    waits_for: str = ""  # What has to happen first, if it is LATER.

    @property
    def due(self) -> bool:
        return self.when is not When.NEVER

    @property
    def rank(self) -> tuple[int, bool]:
        """Where several things befall one object, the highest is the one to report."""
        return _URGENCY[self.when], self.certain

    @property
    def explanation(self) -> str:
        return f"{self.reason}; waits for {self.waits_for}" if self.waits_for else self.reason

    def after(self, cause: "Disposition | None") -> "Disposition":
        """This fate, where it follows from `cause`: no sooner and no surer than that."""
        if cause is None or not self.due:
            return self
        if not cause.due:
            return cause
        certain = self.certain and cause.certain
        if cause.when is When.LATER:
            return replace(self, when=When.LATER, certain=certain, waits_for=cause.waits_for)
        return self if certain == self.certain else replace(self, certain=certain)

    def maybe(self, doubt: str) -> "Disposition":
        return replace(self, certain=False, reason=f"{self.reason}; {doubt}") if self.due else self


def left(reason: str) -> Disposition:
    return Disposition(When.NEVER, reason)


def later(reason: str, waits_for: str, remedy: str = "") -> Disposition:
    return Disposition(When.LATER, reason, remedy, waits_for=waits_for)
