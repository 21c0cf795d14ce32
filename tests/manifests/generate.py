"""Random JSON values, made of the pieces that YAML is touchy about."""

PIECES = [
    *"abZ019 -?:,[]{}#&*!|>'\"%@`\\/~=.+_\t\n\n",
    *(": ", " #", "- ", "---", "...", "<<", "no", "y", "null", "1e3", "0x1F", "12:30", "2026-03-01", ".inf"),
    *("é", "😀", "\xa0", "\r", "\x00", "\x1b", "\x7f", "\x85", "\u2028", "\ufeff", "some words that go on " * 3),
]
SCALARS = [None, True, False, 0, -7, 1000000, 2**53, 1.5, -0.25, 1e-7, 1e21, 1234567.5, "k" * 1100]


def text(random, pieces=PIECES):
    return "".join(random.choices(pieces, k=random.randint(0, 4)))


def value(random, pieces=PIECES, depth=3):
    shape = random.random() if depth else 1
    if shape < 0.25:
        keys = [text(random, pieces) if random.random() < 0.98 else SCALARS[-1] for _ in range(random.randint(0, 4))]
        return {key: value(random, pieces, depth - 1) for key in keys}
    if shape < 0.45:
        return [value(random, pieces, depth - 1) for _ in range(random.randint(0, 3))]
    return text(random, pieces) if random.random() < 0.8 else random.choice(SCALARS)
