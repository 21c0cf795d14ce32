"""`toYaml` writes what Go writes, since its text ends up in an Application."""

from random import Random

from manifests import generate, helm_yaml

from argoplan.appset.functions import to_yaml
from argoplan.appset.parameters import decoded


def differences(values, folder):
    answers = helm_yaml.ask("toYaml", values, folder)
    ours = [to_yaml(decoded(value)) for value in values]
    return [(mine, answer) for mine, answer in zip(ours, answers, strict=True) if mine != answer]


def test_quoting_and_folding(tmp_path):
    random = Random(1)
    # Control characters and marks that Go mangles on the way, or escapes in its own manner.
    pieces = [piece for piece in generate.PIECES if piece not in ("\x7f", "\x85", "\u2028", "\ufeff")]
    texts = [generate.text(random, pieces) for _ in range(2000)]
    values = [[text, {text: text}] for text in texts] + texts[:300] + generate.SCALARS
    assert differences(values, tmp_path) == []


def test_the_order_of_keys(tmp_path):
    random = Random(2)
    values = [{generate.text(random, "aB_-001129"): 1 for _ in range(2)} for _ in range(2000)]
    assert differences(values, tmp_path) == []
