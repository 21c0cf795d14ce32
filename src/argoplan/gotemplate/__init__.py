"""Go's text/template with the Sprig functions: `parse` a text once, then `render` it as often as needed.

Data is None, bool, int, float, str, list and dict, which stand for the Go types that JSON decodes to, and `StringMap`
and `StringList`. A template sees those values and nothing else of Python. Each render is held to the template limits.
"""

from argoplan.gotemplate.budget import charged, shared_budget
from argoplan.gotemplate.errors import TemplateError
from argoplan.gotemplate.printing import format_value
from argoplan.gotemplate.template import Template, parse
from argoplan.gotemplate.values import StringList, StringMap

__all__ = ["StringList", "StringMap", "Template", "TemplateError", "charged", "format_value", "parse", "shared_budget"]
