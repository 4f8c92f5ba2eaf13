"""A view as a picture of the table, for the `rgb_array` render mode and for animations."""

from .scene import render_picture

__all__ = ["render_picture"]
