"""Text with formulas in it. Only a study's labels and captions can have any.

A formula stands between two characters that Unicode keeps for a program's own use, so that it
survives being put into sentences, and all other text stays text whatever dollars it has.
"""

import html
import re
from collections.abc import Iterator
from functools import cache
from xml.etree.ElementTree import Element, tostring

from hdreg_sim.study.presentation import FORMULA

OPEN, CLOSE, SPACE = "\ufdd0", "\ufdd1", "\ufdd2"  # no line is broken at SPACE
_MARKED = re.compile(f"{OPEN}([^{OPEN}{CLOSE}]*){CLOSE}")
_MARKS = dict.fromkeys(map(ord, (OPEN, CLOSE, SPACE)))
_BETWEEN = {"msub": "_", "msup": "^", "mfrac": "/", "msubsup": "_^"}
_ACCENTS = {"^": "\u0302", "~": "\u0303", "¯": "\u0304"}
_STYLING = ("mathvariant", "stretchy", "accent", "fence", "width")


def literal(value: object) -> str:
    return str(value).translate(_MARKS)


def marked(label: str) -> str:
    """A label as its writer typed it, with $...$ around each formula."""
    parts = FORMULA.split(literal(label))
    parts[::2] = [words.replace("\\$", "$") for words in parts[::2]]
    parts[1::2] = [OPEN + formula.replace(" ", SPACE) + CLOSE for formula in parts[1::2]]
    return "".join(parts)


def pieces(text: str) -> Iterator[tuple[bool, str]]:
    """Each stretch, and whether it is a formula."""
    for place, part in enumerate(_MARKED.split(text)):
        if place % 2:
            yield True, part.replace(SPACE, " ")
        elif part:
            yield False, literal(part)


@cache
def _mathml(formula: str) -> Element:
    from latex2mathml.converter import convert_to_element

    root = convert_to_element(formula)
    for node in root.iter():
        node.text = node.text and html.unescape(node.text)
        node.attrib = {key: value for key, value in node.attrib.items() if key in _STYLING}
    return root


def _spelt_out(node: Element) -> str:
    parts = [_spelt_out(child) for child in node]
    if node.tag == "mover" and parts[-1] in _ACCENTS:
        return parts[0] + _ACCENTS[parts[-1]]
    if node.tag in _BETWEEN:
        parts = [f"({own})" if re.search(r"[-+−/=]", own) else own for own in parts]
        return parts[0] + "".join(sign + own for sign, own in zip(_BETWEEN[node.tag], parts[1:]))
    return ("√" if node.tag == "msqrt" else node.text or "") + "".join(parts)


def as_plain_text(text: str) -> str:
    """For a terminal or a spreadsheet."""
    if OPEN not in text:
        return text
    return "".join(_spelt_out(_mathml(own)) if maths else own for maths, own in pieces(text))


def as_html(text: str) -> str:
    if OPEN not in text:
        return html.escape(text)
    return "".join(
        tostring(_mathml(own), encoding="unicode") if maths else html.escape(own)
        for maths, own in pieces(text)
    )


def for_matplotlib(text: str) -> str:
    return "".join(f"${own}$" if maths else own.replace("$", r"\$") for maths, own in pieces(text))
