"""What every environment has: its options, the names in its observations, and rendering."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium

from ..compiler.records import Array
from ..engine.options import Rules
from ..features.registry import FEATURES
from ..game.pictures.text import render_text
from ..game.view import View
from ..inputs.errors import InputError
from ..inputs.values import check_choice
from ..observations.flat import observation_layout, slices_of, state_layout
from ..observations.observer import Observer
from .options import Options

Frame: TypeAlias = str | Array | None

RENDER_MODES = ("ansi", "human", "rgb_array")
METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 2}

# These shape the arrays and games that an environment makes once, at the start.
FIXED = {
    *(field.name for kind in (Options, Rules) for field in dataclasses.fields(kind)),
    *("seat", "num_envs", "num_threads", "autoreset_mode", "max_episode_steps"),
    *("one_array", "own_rewards", "trim"),
} - {"render_mode"}


class EnvBase:
    rules: Rules

    def __setattr__(self, name: str, value: Any) -> None:
        if name in FIXED and name in vars(self):
            # A subclass may have its own use for a name such as `reward`, which we never read.
            is_ours = type(self).__module__.startswith("mexitrain_env.")
            if (is_ours or name == "rules") and value != vars(self)[name]:
                raise InputError(f"{name} cannot be changed: make a new environment with it")
        elif name == "render_mode" and value is not None:
            check_choice(name, value, RENDER_MODES)
        object.__setattr__(self, name, value)

    def _configure(self, options: Options) -> None:
        self._options = options
        self._observer = Observer(options.rules, options.observation, options.features)
        vars(self)["rules"] = options.rules  # a subclass may have kept its argument there
        # A wrapper hands an assignment down, to be refused, only if the attribute exists.
        for name, value in (vars(options) | options.rules.to_dict()).items():
            if not hasattr(self, name):
                setattr(self, name, value)
        self.render_mode = options.render_mode
        self.observation_slices = slices_of(observation_layout(options.rules))
        self.state_slices = slices_of(state_layout(options.rules))
        self.position_features = FEATURES[options.features].position_names
        self.move_features = FEATURES[options.features].move_names

    def _render(self, view: Callable[[], View]) -> Frame:
        if self.render_mode == "rgb_array":
            from ..game.pictures.picture import render_picture  # Pillow is slow to import

            return render_picture(view())
        if self.render_mode == "ansi":
            return render_text(view())
        if self.render_mode == "human":
            print(render_text(view()))
        else:
            gymnasium.logger.warn(f"render() needs a render_mode: one of {', '.join(RENDER_MODES)}")
        return None
