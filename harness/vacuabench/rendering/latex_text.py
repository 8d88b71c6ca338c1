"""Conversion of plain text to ASCII LaTeX that compiles without any package."""

import functools
import re
import string
import unicodedata

from pylatexenc.latexencode import get_builtin_uni2latex_dict

from vacuabench.utils.errors import InputError

_LATIN_CODE_POINTS = range(0xA0, 0x180)
_GREEK_CODE_POINTS = (*range(0x391, 0x3AA), *range(0x3B1, 0x3CA))
_OTHER_SYMBOLS = "–—‘’“”…•‰′ℓϑϕϵ←→↑↓↔⇒∂∇∈∑∏−∞∝∧∨∩∪∫∼≃≈≠≡≤≥⊂⊃⊕⊗⋅⟨⟩"
"""Symbols whose pylatexenc command the LaTeX kernel defines."""
_UNSUPPORTED_LETTERS = "ŉ"
_T1_COMMAND = re.compile(r"\\(k|dh|DH|dj|DJ|ng|NG|th|TH|guillemot(left|right))\b")
"""Commands that the default font encoding, OT1, lacks."""
_MATH_COMMANDS = {
    "<": "<",
    ">": ">",
    "|": "|",
    "~": r"\sim",
    "$": r"\mathdollar",
    "×": r"\times",
    "·": r"\cdot",
    "µ": r"\mu",
    "†": r"\dagger",
    "‡": r"\ddagger",
    "√": r"\surd",
    "\N{FIGURE SPACE}": r"\hphantom{0}",
    "°": r"^\circ",
    "ᵀ": "^T",
    "ⁿ": "^n",
    "⁻": "^-",
    "Ṽ": r"\tilde{V}",
    "𝒪": r"\mathcal{O}",
    **{digit: f"_{value}" for value, digit in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    **{digit: f"^{value}" for value, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
}
"""Symbols set in math mode: their text forms are missing, or may be bitmap fonts."""
_LIGATURE_POSITION = re.compile(r"(?<=-)(?=-)|(?<=[!?`])(?=`)|(?<=')(?=')")


def escape_latex(text: str) -> str:
    """Return LaTeX that prints `text` literally.

    Raises:
        InputError: If `text` has a character that pdfLaTeX cannot print without a package.
    """
    commands = get_character_commands()
    try:
        escaped_text = "".join(
            commands[character] for character in unicodedata.normalize("NFC", text)
        )
    except KeyError as error:
        raise InputError(
            f"Cannot write '{text}' as LaTeX: the character '{error.args[0]}' needs another font. "
            "LaTeX tables support Latin and Greek letters and common mathematical symbols. "
            "Rename a searcher with --label, or with searchers={name: label} in Python."
        ) from None
    return _LIGATURE_POSITION.sub("{}", escaped_text)


@functools.cache
def get_character_commands() -> dict[str, str]:
    """Return the LaTeX source of every supported character."""
    library_commands = get_builtin_uni2latex_dict()
    commands = {
        character: character
        for character in string.ascii_letters + string.digits + string.punctuation + " "
    }
    characters = string.punctuation + _OTHER_SYMBOLS
    for code_point in (*map(ord, characters), *_LATIN_CODE_POINTS, *_GREEK_CODE_POINTS):
        command = library_commands.get(code_point)
        if command is None or chr(code_point) in _UNSUPPORTED_LETTERS:
            continue
        if _T1_COMMAND.search(command):
            command = rf"\fontencoding{{T1}}\selectfont{command}"
        # Braces stop a command name from absorbing the letters that follow it.
        needs_braces = re.search(r"\\[a-zA-Z]", command)
        commands[chr(code_point)] = f"{{{command}}}" if needs_braces else command
    return commands | {symbol: f"${command}$" for symbol, command in _MATH_COMMANDS.items()}
