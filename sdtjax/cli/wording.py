"""The package's messages name Python arguments. Here they come to name options instead."""

import re

_ROLES = (
    "rt|choice|stimulus|correct|confidence|confidence_rt|deadline|subject|target_present|response"
    "|size|position|picked|designated|count|face|is_suspect|lineup"
)
_OPTIONS = (
    "bins|closed|missing|upper|unit|decimal|sheet|surest|present|responses|timing|origin"
    "|rejections|stop|by|limit|base_rate|draws|chains|warmup|target_accept|replications|seed"
)
_VALUE = r"""\{[^}]*\}|\[[^\]]*\]|"[^"]*"|'[^']*'|-?\w+(?:\.\d+)?|"""
# A call, a quotation of the user's text, and an option's own value are left alone.
_LEFT_ALONE = r"""\w\([^()]*\)|"[^"\n]*"|--[\w-]+ \w+="""
_ARGUMENT = re.compile(rf"({_LEFT_ALONE})|(?<!\S)({_ROLES}|{_OPTIONS})=({_VALUE})")
_PHRASES = {
    "sample()": "sdtjax sample",
    " to `read`": "",
    " to `read_faces`": "",
    "`read` with ": "",
    " when you read the trials,": "",
    '"its name"': "NAME",
    "params has no ": "--truth has no ",
    "[0, 60, 80, 100]": "0,60,80,100",
}


def in_option_terms(message: str) -> str:
    """`Pass missing=[9]` becomes `Pass --missing 9`, and `rt="RT"` becomes `--column rt=RT`."""
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    return _ARGUMENT.sub(_as_option, message)


def _as_option(match: re.Match[str]) -> str:
    left_alone, name, value = match.groups()
    if left_alone:
        return left_alone
    if value.startswith(("{", "[")):
        value = re.sub(r"""[][{}"']""", "", value).replace(": ", "=").replace(", ", ",")
    elif re.fullmatch(r"""["'][\w-]+["']""", value):
        value = value[1:-1]
    if name in _ROLES.split("|"):
        return f"--column {name}={value or 'NAME'}"
    return f"--{name.replace('_', '-')} {value}".rstrip()
