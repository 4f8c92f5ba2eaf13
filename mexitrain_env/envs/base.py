"""What every environment has: its options, the names in its observations, and rendering."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias, TypeVar, get_args

import gymnasium

from ..compiler.records import Array
from ..engine.options import Rules
from ..features.registry import FEATURES
from ..game.game import View
from ..game.pictures.text import render_text
from ..inputs.errors import InputError, unexpected_keyword, unknown
from ..inputs.keywords import describe_keywords
from ..observations.flat import observation_layout, slices_of, state_layout
from ..observations.observer import Observer
from .keywords import EnvOptions
from .options import RENDER_MODES, Options

Frame: TypeAlias = str | Array | None

METADATA: dict[str, Any] = {"render_modes": list(RENDER_MODES), "render_fps": 2}

_CHANGEABLE = ("opponents", "render_mode")
_Class = TypeVar("_Class", bound=type)


class Fixed:
    """An option that is set once, since it shapes the games and arrays made at the start."""

    def __init__(self, name: str, owner: type) -> None:
        self._name = name
        self._owner = owner

    # With no `__get__`, the option is read straight from the environment's own dict.
    def __set__(self, env: object, value: object) -> None:
        # A subclass may have its own use for a name such as `reward`, which we never read.
        if type(env) is not self._owner and self._name != "rules":
            vars(env)[self._name] = value
        elif vars(env).setdefault(self._name, value) != value:
            raise InputError(f"{self._name} cannot be changed: make a new environment with it")


def takes_options(env: _Class) -> _Class:
    """List an environment's `**options` in its docstring, and make them read-only."""
    env.__doc__ = f"{inspect.getdoc(env)}\n\n{describe_keywords(_keywords_of(env))}"
    for name in fixed_options(env):
        setattr(env, name, Fixed(name, env))
    return env


def fixed_options(env: type) -> list[str]:
    return [name for name in _option_names(env) if name not in _CHANGEABLE]


def check_names(env: type, given: Iterable[str]) -> None:
    """Refuse a keyword that the class `env` does not take, as Python would."""
    known = _option_names(env)
    for name in given:
        if name not in known:
            raise unexpected_keyword(f"{env.__name__}.__init__", name, known)


def _keywords_of(env: type) -> type:
    """The `TypedDict` in the constructor's `**options: Unpack[...]`."""
    return get_args(inspect.signature(env).parameters["options"].annotation)[0]


def _option_names(env: type) -> list[str]:
    named = [name for name in inspect.signature(env).parameters if name != "options"]
    return [*named, *_keywords_of(env).__annotations__]


class EnvBase:
    rules: Rules
    render_mode: str | None

    def _configure(self, env: type, given: EnvOptions, one_learner: bool = False) -> None:
        """Check the options that were `given` to the class `env`, and show them as attributes."""
        check_names(env, given)
        options = self._options = Options(given, one_learner)
        for name, value in (vars(options) | options.rules.to_dict()).items():
            setattr(self, name, value)
        self._observer = Observer(options.rules, options.observation, options.features)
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
        elif self.render_mode is None:
            gymnasium.logger.warn(f"render() needs a render_mode: one of {', '.join(RENDER_MODES)}")
        else:
            raise unknown("render_mode", self.render_mode, RENDER_MODES)
        return None
