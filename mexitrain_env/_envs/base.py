"""What every environment has: its options, the names in its observations, and rendering."""

from collections.abc import Callable
from typing import Any, TypeAlias

import gymnasium

from .._engine.features import FEATURES
from .._engine.features.layout import feature_names
from .._engine.state import Array
from .._game.view import View
from .._render.text import render_text
from .observations.flat import observation_layout, slices_of, state_layout
from .observations.observer import Observer
from .options import RENDER_MODES, Options

Frame: TypeAlias = str | Array | None

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 2}


class EnvBase:
    def _configure(self, options: Options) -> None:
        self._options = options
        self._observer = Observer(options.rules, options.observation, options.features)
        self.rules = options.rules
        self.render_mode = options.render_mode
        self.observation_slices = slices_of(observation_layout(options.rules))
        self.state_slices = slices_of(state_layout(options.rules))
        self.position_features = feature_names(FEATURES[options.features].position)
        self.move_features = feature_names(FEATURES[options.features].move)

    def _render(self, view: Callable[[], View]) -> Frame:
        if self.render_mode == "rgb_array":
            from .._render.picture import render_picture  # Pillow is slow to import

            return render_picture(view())
        if self.render_mode == "ansi":
            return render_text(view())
        if self.render_mode == "human":
            print(render_text(view()))
        else:
            gymnasium.logger.warn(f"render() needs a render_mode: one of {', '.join(RENDER_MODES)}")
        return None
