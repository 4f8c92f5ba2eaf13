"""The PettingZoo environment, under the name that PettingZoo's convention gives it."""

from . import env, raw_env

__all__ = ["env", "raw_env"]
