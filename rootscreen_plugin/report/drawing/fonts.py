"""Handling of characters that a figure's fonts lack."""

from matplotlib import rcParams
from matplotlib.font_manager import FontProperties, findfont, get_font

from rootscreen_plugin.core.messages import emit_warning, format_list


class GlyphChecker:
    """Replaces missing glyphs with boxes and warns once, where matplotlib would warn for each."""

    def __init__(self) -> None:
        self._fonts = [
            get_font(findfont(FontProperties(family=[name]))) for name in rcParams["font.family"]
        ]
        self._missing: dict[str, None] = {}

    def replace_missing(self, text: str) -> str:
        """Return `text` with a box for each character that no font has, and record those."""
        missing = [
            character
            for character in text.replace("\n", "")
            if not any(font.get_char_index(ord(character)) for font in self._fonts)
        ]
        self._missing |= dict.fromkeys(missing)
        return text.translate(dict.fromkeys(map(ord, missing), "□"))

    def warn_if_missing(self) -> None:
        """Emit one warning that lists the recorded characters."""
        if self._missing:
            emit_warning(
                f"The figure's font has no glyphs for {format_list(self._missing)}, so they are "
                "drawn as boxes. Select a font that has them, with --font or matplotlib's "
                "rcParams['font.family'], or write an SVG with `rootscreen plot`, which keeps the "
                "text."
            )
