"""Builds the parse tree, and refuses what Go's parser refuses."""

import re
from collections.abc import Callable

from argoplan.gotemplate import literals, nodes
from argoplan.gotemplate.budget import spend, spend_on_text
from argoplan.gotemplate.errors import Source, TemplateError, excerpt
from argoplan.gotemplate.lexer import Token, tokenize
from argoplan.gotemplate.text import SPACES
from argoplan.gotemplate.values import MAX_INT

_WORDS = {"true": True, "false": False, "nil": None}
_STEPS_PER_TOKEN = 4


def parse_templates(source: Source, is_function: Callable[[str], bool]) -> dict[str, nodes.Body]:
    """The template itself, under the source's name, and each one that it defines."""
    spend_on_text(source.text)
    return _Parser(source, is_function).parse()


class _Parser:
    def __init__(self, source: Source, is_function: Callable[[str], bool]) -> None:
        self._source = source
        self._is_function = is_function
        self._tokens: list[Token] = []
        for token in tokenize(source):
            spend(_STEPS_PER_TOKEN)
            self._tokens.append(token)
        self._at = 0
        self._templates: dict[str, nodes.Body] = {}
        self._variables = {"$"}
        self._declared: list[str] = []
        self._loops = 0

    def parse(self) -> dict[str, nodes.Body]:
        body, stop = self._body(top=True)
        if stop.kind != "eof":
            raise self._error(stop, f"unexpected {{{{{stop.text}}}}}")
        self._add_template(self._source.name, body, stop)
        return self._templates

    def _peek(self) -> Token:
        """The next token that is not a space."""
        if self._tokens[self._at].kind == "space":
            self._at += 1
        return self._tokens[self._at]

    def _next(self) -> Token:
        token = self._peek()
        self._at += 1
        return token

    def _expect(self, kind: str, context: str) -> Token:
        token = self._next()
        if token.kind != kind:
            raise self._unexpected(token, context)
        return token

    def _error(self, token: Token, message: str) -> TemplateError:
        return self._source.error(token.start, message)

    def _unexpected(self, token: Token, context: str) -> TemplateError:
        return self._error(token, f'unexpected "{excerpt(token.text.strip())}" in {context}')

    def _body(self, *, top: bool = False) -> tuple[nodes.Body, Token]:
        """The statements up to an `end`, an `else` or the end of the text, and that token."""
        statements: list[nodes.Statement] = []
        while (token := self._next()).kind != "eof":
            if token.kind == "text":
                statements.append(nodes.Text(token.start, token.end, token.text))
            elif self._peek().kind in ("end", "else"):
                return tuple(statements), self._next()
            elif top and self._peek().kind == "define":
                self._next()
                name = self._expect("string", "define clause")
                self._expect("close", "define clause")
                self._definition(name)
            else:
                statements.append(self._action())
        if not top:
            raise self._error(token, "unexpected EOF")
        return tuple(statements), token

    def _last_body(self) -> nodes.Body:
        body, stop = self._body()
        if stop.kind != "end":
            raise self._error(stop, "expected end; found {{else}}")
        self._expect("close", "end")
        return body

    def _action(self) -> nodes.Statement:
        kind = self._peek().kind
        if kind in ("template", "block"):
            return self._include(self._next())
        if kind in ("break", "continue"):
            token = self._next()
            self._expect("close", f"{{{{{kind}}}}}")
            if not self._loops:
                raise self._error(token, f"{{{{{kind}}}}} outside {{{{range}}}}")
            return nodes.Jump(kind)
        if kind not in ("if", "with", "range"):
            return self._pipeline("command")
        self._next()
        outer = len(self._declared)
        statement = self._range() if kind == "range" else self._choice(kind)
        self._variables.difference_update(self._declared[outer:])
        del self._declared[outer:]
        return statement

    def _choice(self, keyword: str) -> nodes.Choice:
        branches = []
        while True:
            condition = self._pipeline(keyword)
            body, stop = self._body()
            branches.append(nodes.Branch(condition, body))
            if stop.kind != "else" or self._peek().kind != keyword:
                return nodes.Choice(keyword == "with", tuple(branches), self._otherwise(stop))
            self._next()

    def _range(self) -> nodes.Range:
        pipeline = self._pipeline("range")
        self._loops += 1
        body, stop = self._body()
        self._loops -= 1
        return nodes.Range(pipeline, body, self._otherwise(stop))

    def _otherwise(self, stop: Token) -> nodes.Body:
        self._expect("close", stop.kind)
        return self._last_body() if stop.kind == "else" else ()

    def _include(self, keyword: Token) -> nodes.Include:
        context = f"{keyword.kind} clause"
        name = self._expect("string", context)
        pipeline = None
        if keyword.kind == "template" and self._peek().kind == "close":
            self._next()
        else:
            pipeline = self._pipeline(context)
        if keyword.kind == "block":
            self._definition(name)
        return nodes.Include(keyword.start, name.end, self._string(name), pipeline)

    def _definition(self, name: Token) -> None:
        outer = self._variables, self._declared, self._loops
        self._variables, self._declared, self._loops = {"$"}, [], 0
        self._add_template(self._string(name), self._last_body(), name)
        self._variables, self._declared, self._loops = outer

    def _add_template(self, name: str, body: nodes.Body, token: Token) -> None:
        if _is_blank(self._templates.get(name, ())):
            self._templates[name] = body
        elif not _is_blank(body):
            raise self._error(token, f'multiple definition of template "{excerpt(name)}"')

    def _pipeline(self, context: str, closer: str = "close") -> nodes.Pipeline:
        first = self._peek()
        variables, assigns = self._declarations(context)
        commands: list[nodes.Command] = []
        while self._peek().kind != closer:
            token = self._peek()
            command = self._command(context)
            if commands and token.kind in ("string", "char", "number", ".", *_WORDS):
                raise self._error(token, f"non executable command in pipeline stage {len(commands) + 1}")
            commands.append(command)
        if not commands:
            raise self._error(first, f"missing value for {context}")
        self._next()
        return nodes.Pipeline(first.start, commands[-1].end, tuple(commands), variables, assigns)

    def _declarations(self, context: str) -> tuple[tuple[str, ...], bool]:
        names: list[str] = []
        while self._peek().kind == "variable":
            before = self._at
            name, mark = self._next().text, self._next()
            if mark.kind not in (":=", "=", ","):
                self._at = before
                break
            names.append(name)
            if name not in self._variables:
                self._variables.add(name)
                self._declared.append(name)
            if mark.kind != ",":
                return tuple(names), mark.kind == "="
            if context != "range" or len(names) > 1:
                raise self._error(mark, f"too many declarations in {context}")
            if self._peek().kind != "variable":
                raise self._error(mark, "range can only initialize variables")
        return tuple(names), False

    def _command(self, context: str) -> nodes.Command:
        start = self._peek().start
        operands = [self._operand(context)]
        while True:
            follower = self._tokens[self._at]
            if self._peek().kind in ("|", ")", "close"):
                break
            if follower.kind != "space":
                raise self._unexpected(follower, "operand")
            operands.append(self._operand("operand"))
        if self._peek().kind == "|":
            self._next()
        return nodes.Command(start, follower.start, operands[0], tuple(operands[1:]))

    def _operand(self, context: str) -> nodes.Operand:
        token = self._peek()
        term = nodes.Variable(token.start, token.start, ".") if token.kind == "field" else self._term(context)
        names = []
        while self._tokens[self._at].kind == "field":
            names.append(self._next().text[1:])
        if not names:
            return term
        if isinstance(term, nodes.Constant) or token.kind == ".":
            raise self._error(token, f'unexpected . after term "{excerpt(token.text)}"')
        return nodes.Fields(token.start, self._tokens[self._at].start, term, tuple(names))

    def _term(self, context: str) -> nodes.Operand:
        kind, text, start, end = token = self._next()
        if kind == "(":
            return self._pipeline("parenthesized pipeline", ")")
        if kind == "identifier":
            if not self._is_function(text):
                raise self._error(token, f'function "{excerpt(text)}" not defined')
            return nodes.Function(start, end, text)
        if kind == "variable" and text not in self._variables:
            raise self._error(token, f'undefined variable "{excerpt(text)}"')
        if kind in ("variable", "."):
            return nodes.Variable(start, end, text)
        if kind in _WORDS:
            return nodes.Constant(start, end, _WORDS[kind])
        if kind == "string":
            return nodes.Constant(start, end, self._string(token))
        if kind not in ("number", "char"):
            raise self._unexpected(token, context)
        number = literals.parse_char(text) if kind == "char" else _number(text)
        if number is None:
            raise self._error(token, f'illegal number syntax: "{excerpt(text)}"')
        return nodes.Constant(start, end, number)

    def _string(self, token: Token) -> str:
        value = literals.unquote(token.text)
        if value is None:
            raise self._error(token, f"invalid syntax: {excerpt(token.text)}")
        return value


def _is_blank(body: nodes.Body) -> bool:
    return all(isinstance(node, nodes.Text) and not spend_on_text(node.text).strip(SPACES) for node in body)


def _number(text: str) -> int | float | complex | None:
    if text.endswith("i"):
        *real_text, imaginary_text = re.split(r"(?<=[^eEpP])(?=[+-])", text[:-1], maxsplit=1)
        real, imaginary = literals.parse_float("".join(real_text) or "0"), literals.parse_float(imaginary_text)
        return None if real is None or imaginary is None else complex(real, imaginary)
    looks_like_float = any(char in text for char in ".eEpP")
    whole = literals.parse_int(text, MAX_INT if text[0] == "+" else 2**64 - 1)
    if whole is None:
        return literals.parse_float(text) if looks_like_float else None
    # Go overlooks the sign when it tells a hexadecimal "e" from an exponent.
    return float(whole) if looks_like_float and text[0] in "+-" else whole
