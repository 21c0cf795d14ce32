"""Meets the needs of the rule for unused values."""

from collections.abc import Iterable

from argoplan.errors import Broken, NotEvaluated
from argoplan.git.side import Side
from argoplan.model.chart_values import ReadsOf, ReleasesOf, TextOf, ValuesAnswer, ValuesQuestion
from argoplan.resolve.store import Store
from argoplan.sources.helm import releases


class ChartValues:
    def __init__(self, store: Store, head: Side) -> None:
        self.answers: dict[ValuesQuestion, ValuesAnswer] = {}
        self._store, self._head = store, head

    def ask(self, questions: Iterable[ValuesQuestion]) -> None:
        missing = [each for each in dict.fromkeys(questions) if each not in self.answers]
        # Listing an app's values runs no tool, and is no render for the progress to count.
        self.answers |= {each: self._answer(each) for each in missing if isinstance(each, ReleasesOf | TextOf)}
        missing = [each for each in missing if each not in self.answers]
        self.answers.update(zip(missing, self._store.workers(self._answer, missing), strict=True))

    def _answer(self, question: ValuesQuestion) -> ValuesAnswer:
        if isinstance(question, TextOf):
            return self._head.snapshot.read(question.file)
        try:
            sources, runner = self._store.helm_sources(question.fingerprint)
            if isinstance(question, ReleasesOf):
                return tuple(releases.release_of(source, place) for place, source in enumerate(sources))
            if isinstance(question, ReadsOf):
                return releases.reads(sources[question.source], runner)
            return releases.same_without(sources[question.source], question.keys, runner)
        except (Broken, NotEvaluated):
            return None
