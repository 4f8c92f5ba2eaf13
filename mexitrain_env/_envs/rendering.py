"""Shows a seat's view in any of the render modes."""

from typing import Any, TypeAlias

import gymnasium

from .._engine.state import Array
from .._text import render_text
from .._view import View
from .settings import RENDER_MODES

Frame: TypeAlias = str | Array | None

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 2}


def render_view(view: View, mode: str) -> Frame:
    if mode == "rgb_array":
        from .._picture import render_picture  # Pillow is slow to import

        return render_picture(view)
    if mode == "ansi":
        return render_text(view)
    print(render_text(view))
    return None


def warn_of_no_mode() -> Any:
    gymnasium.logger.warn(f"render() needs a render_mode: one of {', '.join(RENDER_MODES)}")
    return None
