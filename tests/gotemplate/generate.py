"""Seeded makers of templates: calls of every function, whole programs, format strings, and damaged text."""

import json

from argoplan.gotemplate import builtins, sprig
from argoplan.gotemplate.expressions import signature_of
from argoplan.gotemplate.sprig.dates import Location, Month, Time
from argoplan.gotemplate.sprig.durations import Duration
from argoplan.gotemplate.sprig.versions import VersionPointer

FUNCTIONS = builtins.FUNCTIONS | {name: f for group in sprig.GROUPS for name, f in sprig.functions_in(group).items()}

FIELDS = [
    *(".name", ".word", ".blank", ".count", ".big", ".ratio", ".on", ".off", ".null", ".missing", ".hosts", ".mixed"),
    *(".none", ".db", ".db.host", ".db.opts", ".db.null", ".db.missing", "$.name", "$.db.tls"),
]
INTS = ["0", "1", "2", "3", "4", "5", "7", "8", "12", "-1", "-2", "-7", "2.0", "(len .hosts)"]
NUMBERS = [
    *INTS,
    *("0.1", "0.2", "2.5", "-2.5", "1e21", "1e6", "1e-7", "123456.789", "-0.0", "0x1F", "017", "'a'", "1_000"),
    *('"12"', '"012"', '"0x10"', '"1.5"', '"3.00"', '"1e3"', '" 1"', '"1_0"', '"-9"', '"NaN"', '"+Inf"', '"08"'),
    *("9223372036854775807", "-9223372036854775808", "(add 1 2)", '(index "a" 0)', ".count", ".ratio", "true", "nil"),
]
LISTS = [
    *(".hosts", ".mixed", ".none", "(list 1 2 2 1.0 true (add 1))", '(splitList "," "b,a,,b")', "(until 5)"),
    *("(rest list)", '(list (dict "a" 1) (dict "a" 1) list nil nil "")', "(chunk 2 .hosts)", "(list 7)"),
]
DICTS = [".db", ".db.opts", ".", '(dict "a" 1 "b" (dict "c" "" "d" 2))', '(dict "name" "" "host" nil)', "dict"]
OTHERS = ['(split "," "a,b")', '(semver "v1.2.3-rc.1")', '(toDate "2006-01-02" "2024-02-29")', "2i", "(concat)"]
VALUES = [*FIELDS, *NUMBERS, *LISTS, *DICTS, *OTHERS, '"a"', '"b"', '""', '"host"']
TIMES = [
    '(toDate "2006-01-02" "2024-02-29")',
    '(toDate "2006-01-02T15:04:05Z07:00" "1999-12-31T23:59:58.120+05:30")',
    '(toDate "2006-01-02 15:04 MST" "2021-07-04 12:07 CEST")',
    '(toDate "2006" "bad")',
]
WORD_PIECES = [
    *"aabzABZ019 _-.,/\n\t'\"<&=%\\",
    "  ",
    "HTTP",
    "Server",
    "foo",
    "x2",
    "é",
    "É",
    "ß",
    "世",
    "\u2028",
    "😀",
]
LAYOUT_PIECES = [
    *("2006", "06", "01", "1", "Jan", "January", "02", "2", "_2", "__2", "002", "Mon", "Monday", "15", "03", "3", "04"),
    *("4", "05", "5", "PM", "pm", "MST", "Z07:00", "-0700", "-07", "Z070000", "-07:00:00", ".000", ".999", ",999999"),
    *("-", "-", ":", " ", " ", "T", "/", "x", "_"),
]
PATTERNS = [
    *("a", "a*", "", "[a-z]+", r"(\w)(\d)?", "^", "$", r"\b", "(?i)http", "(?P<n>[A-Z])", r"\s+", r"\pL", "a|", "."),
    *("[[:upper:]]", "(?m)^.", "(?s).$", "(", "a**", "(?=a)", r"\1", "[^a]*?", r"\z", "(?<n>o+)", "a{2,1}", r"\Q.\E"),
]
URL_PIECES = [
    *("https://", "https://", "git+ssh://", "//", "/", "/", "a.example", "a.example", "user@", "u:p%40@", "a:80/", "?"),
    *("#", "x=1&y", "%20", "%2f", "%zz", " ", "é", "mailto:", "*", "..", "+", "!"),
]
JSON_PIECES = [
    *"[]{},: ",
    "1",
    "-0",
    "1e3",
    "0.10",
    '"a"',
    '"a":',
    '"\\ud83d\\ude00"',
    '"\\ud83d"',
    "null",
    "true",
    "NaN",
]


def quoted(text):
    return json.dumps(text, ensure_ascii=False)


def text_of(pieces, most=8):
    return lambda random: quoted("".join(random.choices(pieces, k=random.randint(0, most))))


def one_of(*choices):
    return lambda random: random.choice(choices)


def strings(*choices):
    return one_of(*map(quoted, choices))


def version(random):
    numbers = ".".join(random.choices(["0", "0", "1", "1", "2", "10", "01"], k=random.choice([1, 2, 3, 3, 3, 3, 3, 3])))
    label = random.choice(["", "", "", "", "", "-0", "-rc.1", "-rc.10", "-rc", "-alpha", "+b1", "-1+b", "-01"])
    return random.choice(["", "", "v"]) + numbers + label


def constraint(random):
    def bound():
        text = version(random)
        return text.replace(random.choice("012"), random.choice("xX*"), 1) if random.random() < 0.3 else text

    def term():
        if random.random() < 0.1:
            return f"{bound()} - {bound()}"
        operator = random.choice(["", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^", "^", "~"])
        return operator + random.choice(["", "", " "]) + bound()

    text = term()
    while random.random() < 0.3:
        text += random.choice([" ", ",", ", ", " , ", " || ", "||", " || ", "", " | "]) + term()
    return text


def nested_dict(random, depth=0):
    def value():
        if depth < 2 and random.random() < 0.4:
            return nested_dict(random, depth + 1)
        return random.choice(['""', '"x"', '"y"', "0", "1", "nil", "false", "true", "list", "(list 1)", "(list 2)"])

    return "(dict" + "".join(f' "{key}" {value()}' for key in random.sample("abc", random.randint(0, 3))) + ")"


def printf_call(random):
    def directive():
        flags = "".join(random.sample("+-# 0", random.choice([0, 0, 0, 1, 1, 2])))
        width = random.choice(["", "", "", "", "3", "12", "12", "*", "[1]", "[2]", "[9]", "[x", "[2]*"])
        precision = random.choice(["", "", "", "", "", ".", ".0", ".2", ".10", ".*"])
        return f"%{flags}{width}{precision}{random.choice([*'vvvssddqxXobOcUeEfFgGtT%z', ''])}"

    count = random.choice([1, 1, 1, 2])
    values = random.choices([value for value in VALUES if value not in OTHERS[1:3]], k=count + random.choice([0, 0, 1]))
    return f"printf {quoted('|'.join(directive() for _ in range(count)))} {' '.join(values)}"


def encoded(encoder):
    def make(random):
        text = f"({encoder} {WORDS(random)})"
        damage = text_of(["=", "==", "A", "\n", "!", ""], 2)(random)
        return random.choice(
            [text, f"(print (trunc {random.randint(0, 9)} {text}) {damage})", f"(print {text} {damage})"]
        )

    return make


WORDS = text_of(WORD_PIECES)
SHORT = text_of(WORD_PIECES, 1)
LONG = text_of([*WORD_PIECES, " ", " ", "word"], 16)
INT, NUMBER, LIST, DICT, VALUE, TIME = (one_of(*pool) for pool in (INTS, NUMBERS, LISTS, DICTS, VALUES, TIMES))
KEY = strings("a", "b", "c", "host", "name", "null")
LAYOUT = text_of(LAYOUT_PIECES, 6)
ZONE = strings("UTC", "Local", "", "Europe/Berlin", "America/New_York", "Asia/Kolkata", "Nowhere", "../x")
MOMENT = one_of(*TIMES, "0", "1720000000", "(int64 -86401)", "253402300800")
DURATION = text_of(["1h", "-", "30m", "1.5s", "2400h", "0", ".5ms", "7µs", "d", "90s", "9000h"], 3)
PATTERN = strings(*PATTERNS)
COMPARABLE = one_of(*INTS, "(add 1 1)", '(index "a" 0)', '"a"', '"é"', ".name", ".count", "3.0", ".null", ".on", ".db")
TYPE_NAME = strings("string", "int", "float64", "map", "slice", "invalid", "[]interface {}", "semver.Version")
BY_TYPE = {str: WORDS, int: INT, float: one_of("0.5", "0.1", "1"), bool: one_of(".on", "false"), dict: DICT, Time: TIME}

# Arguments that reach further into a function than its parameter types alone would. A `must` form shares its line.
ARGUMENTS = {
    "trimAll trimall trimPrefix trimSuffix contains hasPrefix hasSuffix split splitList": [SHORT, WORDS],
    "splitn": [SHORT, INT, WORDS],
    "replace": [SHORT, SHORT, WORDS],
    "abbrev wrap": [INT, LONG],
    "abbrevboth": [INT, one_of("3", "6", "7", "9", "12"), LONG],
    "wrapWith": [INT, SHORT, LONG],
    "atoi": [text_of(["-", "+", "0", "12", "9999999999", "_", " "], 3)],
    "int int64 float64 toDecimal add1 add1f ceil floor": [NUMBER],
    "add sub mul div mod max min biggest addf subf mulf divf maxf minf": [NUMBER, NUMBER],
    "round": [NUMBER, INT],
    "first last rest initial reverse compact uniq sortAlpha toStrings": [LIST],
    "append push prepend without": [LIST, VALUE],
    "concat": [LIST, LIST],
    "has": [one_of('"a"', "1", "1.0", "nil", "2", '(dict "a" 1)'), LIST],
    "slice": [LIST, one_of("0", "1", '"1"', "-1"), one_of("0", "1", "-1")],
    "chunk": [INT, LIST],
    "join": [SHORT, one_of(*LISTS, ".name", ".null")],
    "get unset hasKey pick omit": [DICT, KEY],
    "pluck": [KEY, DICT, DICT],
    "set": [nested_dict, KEY, VALUE],
    "keys values": [one_of("dict", ".db.tls", '(dict "a" nil)', ".null")],
    "dig": [KEY, KEY, VALUE, nested_dict],
    "merge mergeOverwrite": [nested_dict, nested_dict, nested_dict],
    "index": [one_of(*LISTS, *DICTS, ".word", ".null", OTHERS[0]), one_of("0", "1", "4", '"host"', '"_1"', ".count")],
    "eq ne lt le gt ge deepEqual": [COMPARABLE, COMPARABLE],
    "typeIs typeIsLike kindIs": [TYPE_NAME, VALUE],
    "html js urlquery quote toJson toRawJson": [lambda random: random.choice([WORDS, VALUE])(random)],
    "fromJson": [lambda random: random.choice([text_of(JSON_PIECES, 3)(random), f"(toJson {VALUE(random)})"])],
    "b64dec": [encoded("b64enc")],
    "b32dec": [encoded("b32enc")],
    "base dir clean ext isAbs osBase osDir osClean osExt osIsAbs": [text_of(["/", "/", ".", "..", "a", "b.c"])],
    "regexMatch regexFind": [PATTERN, WORDS],
    "regexFindAll regexSplit": [PATTERN, WORDS, one_of("-1", "-1", "0", "1", "2", "3")],
    "regexReplaceAll regexReplaceAllLiteral": [PATTERN, WORDS, text_of(["$1", "${1}", "$n", "$", "$0", "x", "-"], 3)],
    "semver": [lambda random: quoted(version(random))],
    "semverCompare": [lambda random: quoted(constraint(random)), lambda random: quoted(version(random))],
    "urlParse": [text_of(URL_PIECES, 5)],
    "urlJoin": [lambda random: f"(urlParse {text_of(URL_PIECES, 5)(random)})"],
    "date": [LAYOUT, MOMENT],
    "dateInZone date_in_zone": [LAYOUT, MOMENT, ZONE],
    "htmlDate": [MOMENT],
    "htmlDateInZone": [MOMENT, ZONE],
    "dateModify date_modify must_date_modify": [DURATION, TIME],
    "duration": [one_of('"95"', "(int64 3725)", "95", '"-1"', '"x"', "(int64 0)", '"99999999999"')],
    "durationRound": [lambda random: random.choice([DURATION(random), "(int64 7200000000001)"])],
}
_ARGUMENTS_OF = {name: makers for names, makers in ARGUMENTS.items() for name in names.split()}


def call(random, name):
    plain = name[4].lower() + name[5:] if name.startswith("must") and "_" not in name else name
    if name == "printf":
        return printf_call(random)
    if plain == "toDate":
        layout = LAYOUT(random)
        text = f"(dateInZone {layout} {MOMENT(random)} {ZONE(random)})"
        return f"{name} {layout} " + random.choice([text, text, f'(replace "1" "4" {text})'])
    makers = _ARGUMENTS_OF.get(plain)
    if makers is None:
        fixed, rest = signature_of(FUNCTIONS[name])
        makers = [BY_TYPE.get(wanted, VALUE) for wanted in [*fixed, *[rest] * (random.randint(0, 3) if rest else 0)]]
    return " ".join([name, *(make(random) for make in makers)])


def careless_call(random, name):
    """The right number of arguments, more or less, of any type."""
    count = len(signature_of(FUNCTIONS[name]).fixed) + random.choice([0, 0, 0, 0, 1])
    return " ".join([name, *(VALUE(random) for _ in range(count))])


def method_calls(random):
    """One call of each method of each type that has some."""
    zoned = one_of(*TIMES[1:])  # The name of the local zone depends on the machine.
    receivers = {
        Time: lambda random: f'({zoned(random)} | dateModify "{random.randint(0, 9000)}h1.5s")',
        Duration: lambda random: f"({TIMES[0]}.Sub ({TIMES[0]} | dateModify {DURATION(random)}))",
        Location: lambda random: f"{zoned(random)}.Location",
        Month: lambda random: f"{TIME(random)}.Month",
        VersionPointer: lambda random: f"(semver {quoted(version(random))})",
    }
    makers = receivers | {int: INT, str: strings("rc.1", "", "a+b", "01", "Jan _2 .999")}
    for owner, receiver in receivers.items():
        for name, method in owner.methods.items():
            arguments = [makers[wanted](random) for wanted in signature_of(method).fixed[1:]]
            yield " ".join([f"{receiver(random)}.{name}", *arguments])


def shown(expression):
    """Prints a value with its type, and as JSON, where a nil list differs from an empty one."""
    return f"{{{{$v := {expression}}}}}{{{{$v}}}}|{{{{typeOf $v}}}}|{{{{toJson $v}}}}"


def expression(random, depth=0):
    if depth > 1 or random.random() < 0.55:
        return random.choice(
            [*FIELDS, *FIELDS, ".", ".", "$x", "$x", "$y", "$x.name", "1", "3", '"s"', "`r`", "(.db).port"]
        )
    name, count = random.choice(
        [("and", 2), ("or", 3), ("not", 1), ("eq", 2), ("default", 2), ("print", 2), ("list", 2), ("empty", 1)]
    )
    arguments = [expression(random, depth + 1) for _ in range(count)]
    if random.random() < 0.3:
        return f"({arguments.pop()} | {name} {' '.join(arguments)})"
    return f"({name} {' '.join(arguments)})"


def program(random):
    def action(text):
        return random.choice(["{{", "{{ ", "{{- ", "{{\n"]) + text + random.choice(["}}", " }}", " -}}"])

    def body(depth, in_loop):
        return "".join(statement(depth, in_loop) for _ in range(random.randint(1, 3)))

    def statement(depth, in_loop):
        kind = random.choice(["text", "print", "print", "set", "jump"] + ["if", "with", "range", "call"] * (depth < 2))
        if kind in ("if", "with"):
            clauses = [f"{kind} {random.choice(['', '', '$y := ', '$x = '])}{expression(random)}"]
            clauses += random.choice([[], ["else"], [f"else {kind} {expression(random)}", "else"]])
            return "".join(action(clause) + body(depth + 1, in_loop) for clause in clauses) + action("end")
        if kind == "range":
            variables = random.choice(["", "$x := ", "$y, $x := ", "$x = ", "$x, $y = "])
            source = random.choice(["$.hosts", "$.mixed", "$.db", "$.none", "$.null", "3", expression(random)])
            otherwise = random.choice(["", action("else") + body(depth + 1, in_loop)])
            return action(f"range {variables}{source}") + body(depth + 1, True) + otherwise + action("end")
        if kind == "jump" and in_loop:
            return action(f"if {expression(random)}") + action(random.choice(["break", "continue"])) + action("end")
        if kind == "set":
            return action(f"{random.choice(['$x', '$y'])} {random.choice([':=', '='])} {expression(random)}")
        if kind == "call":
            return action(f'template "t" {random.choice(["", expression(random)])}')
        return action(expression(random)) if kind == "print" else random.choice([" a ", "\n", "é\t", "{{/* c */}}"])

    text = "{{$x := .db}}{{$y := 0}}" + body(0, False)
    return text + '{{define "t"}}<{{.}}|{{$}}>{{end}}' * ('"t"' in text)


SYNTAX = [
    *(
        "{{",
        "}}",
        "{{-",
        "-}}",
        " ",
        " ",
        "\n",
        "(",
        ")",
        "|",
        ".",
        "$",
        "$x",
        ":=",
        "=",
        ",",
        '"',
        "`",
        "'",
        "\\",
        "/*",
    ),
    *("*/", "-", "+", "0", "1", "e", "x", "_", "i", "nil", "true", "end", "else", "if", "range", "with", "break", "é"),
    *("define", "block", "template", '"t"', ".name", "print", "'a'", '"\\x41\\u00e9"', "0x1p-2", "1e3", "0b1", "0o7"),
]


def damaged(random, text):
    at = random.randrange(len(text) + 1)
    return text[:at] + random.choice(["", *SYNTAX]) + text[at + random.choice([0, 0, 1, 2]) :]


def token_soup(random):
    return "{{" + "".join(random.choices(SYNTAX, k=random.randint(1, 4))) + "}}"
