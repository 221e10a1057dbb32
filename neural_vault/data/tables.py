"""Tables of samples."""

import re

_FORMULA = re.compile(r"['\s]*[=+\-@\t\r]")


def spreadsheet_text(text: str) -> str:
    """`text` as a CSV cell that no spreadsheet runs as a formula. `load` reads the original back."""
    return f"'{text}" if _FORMULA.match(text) else text
