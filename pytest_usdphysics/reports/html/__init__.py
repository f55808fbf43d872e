"""The HTML report. `page` lays it out, with the `pictures` of each asset.

A picture is the `scene` and the `marks` of its faults, in three or four `views`.
"""

import html

from ...text import printable_lines


def escaped(text: str, most: int = 500) -> str:
    """Return inert text of at most `most` characters. A longer one loses its middle."""
    if len(text) > most:
        text = f"{text[: most // 2]} [... {len(text) - most:,} characters ...] {text[-most // 2 :]}"
    return html.escape(printable_lines(text))


def badge(number: int) -> str:
    """Return a mark's number, as the pictures draw it."""
    return f'<span class="badge">{number}</span>'
