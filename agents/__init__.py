"""Players of Mexican Train, and the tools to train and measure them."""

from ._loading import load_agent

__all__ = ["load_agent"]
