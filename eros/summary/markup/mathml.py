"""Presentation MathML on one line, as TeX or as plain text."""

import re
from collections.abc import Callable

from eros.summary.tree import Element

_UNSEEN = frozenset({"annotation", "annotation-xml", "mphantom"})
_INVISIBLE = dict.fromkeys(range(0x2061, 0x2065))
# For each element, its form in TeX and in plain text.
_FORMS = {
    "msup": ("{0}^{{{1}}}", "{0}^{1}"),
    "msub": ("{0}_{{{1}}}", "{0}_{1}"),
    "msubsup": ("{0}_{{{1}}}^{{{2}}}", "{0}_{1}^{2}"),
    "munder": (r"\underset{{{1}}}{{{0}}}", "{0}_{1}"),
    "mover": (r"\overset{{{1}}}{{{0}}}", "{0}^{1}"),
    "munderover": ("{0}_{{{1}}}^{{{2}}}", "{0}_{1}^{2}"),
    "mfrac": (r"\frac{{{0}}}{{{1}}}", "{0}/{1}"),
    "mroot": (r"\sqrt[{1}]{{{0}}}", "{0}^(1/{1})"),
}
# Each sign is followed by its command.
_COMMANDS = r"""
    αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi πpi ρrho σsigma
    τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi ΩOmega
    ∑sum ∏prod ∫int ∂partial ∇nabla ∞infty ±pm ×times ÷div ⋅cdot ≤le ≥ge ≠ne ≈approx ≡equiv →to ∈in
    ⊂subset ∪cup ∩cap …ldots \backslash
"""
_TO_TEX = str.maketrans(
    {each[0]: f"\\{each[1:]} " for each in _COMMANDS.split()}
    | {sign: f"\\{sign}" for sign in "{}%#&$_"}
    | {"−": "-"}
)
_ONE_TERM = re.compile(r"[-−]?[\w.]+|.|\([^()]*\)")


def as_tex(math: Element) -> str:
    return _fold(math, _tex)


def as_plain(math: Element) -> str:
    return " ".join(_fold(math, _plain).split())


def _fold(math: Element, write: Callable[[Element, str, list[str]], str]) -> str:
    """Writes each element from its own text and its written children. A page may nest too deep to recurse."""
    written: dict[Element, str] = {}
    for element in reversed([*math.iter()]):
        parts = [written.pop(child) for child in element]
        text = (element.text or "").translate(_INVISIBLE).strip()
        if element.tag == "mfenced":
            parts = [element.get("open", "("), ",".join(parts), element.get("close", ")")]
        written[element] = "" if element.tag in _UNSEEN else write(element, text, parts)
    return written[math]


def _tex(element: Element, text: str, parts: list[str]) -> str:
    match element.tag:
        case str(tag) if tag in _FORMS:
            return _FORMS[tag][0].format(*parts, "", "", "")
        case "msqrt":
            return rf"\sqrt{{{''.join(parts)}}}"
        case "mtable":
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
        case "mtr":
            return " & ".join(parts)
        case "mtext" if text:
            return rf"\text{{{text.translate(_TO_TEX)}}}"
        case "mi" if len(text) > 1:
            return rf"\mathrm{{{text.translate(_TO_TEX)}}}"
    return text.translate(_TO_TEX) + "".join(parts)


def _plain(element: Element, text: str, parts: list[str]) -> str:
    match element.tag:
        case str(tag) if tag in _FORMS:
            # The space keeps an exponent or a fraction from running into a number beside it.
            before = " " if tag == "mfrac" else ""
            return before + _FORMS[tag][1].format(*map(_grouped, parts), "", "", "") + " "
        case "msqrt":
            return "√" + _grouped("".join(parts))
        case "mtable":
            return "; ".join(parts)
        case "mtr":
            return ", ".join(parts)
        case "mtext" | "mspace":
            return f" {text} "
        case "mi" if len(text) > 1:
            return f" {text} "
    return text + "".join(parts)


def _grouped(part: str) -> str:
    part = part.strip()
    return part if not part or _ONE_TERM.fullmatch(part) else f"({part})"
