"""The PettingZoo environment, under the name that PettingZoo's convention gives it."""

from ._envs.aec import MexicanTrainAEC as _MexicanTrainAEC

__all__ = ["env", "raw_env"]

env = raw_env = _MexicanTrainAEC
