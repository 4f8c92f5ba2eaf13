"""The keywords that the environments take. Editors, type checkers and `help()` read them here."""

from collections.abc import Mapping, Sequence
from typing import TypedDict

from ..engine.options import Rules
from ..inputs.files import PathLike


class RuleOptions(TypedDict, total=False):
    """The fields of `Rules`."""

    num_players: int
    """The seats at the table, from 2 to 12. Default: 4."""
    highest_double: int
    """The set of tiles, from double-3 to double-18. Default: 12."""
    hand_size: int | None
    """The tiles dealt to each seat. Default: what is usual for the table and the set."""
    rounds: int | None
    """The rounds of a match. Default: one for each double."""
    engine: str
    """How the engine reaches the table: "set_aside" (default), "drawn" or "highest"."""
    first_turn: str
    """How a seat begins: "free" (default), "own_train", "whole_train" or "until_started"."""
    doubles: str
    """What a double demands: "play_again" (default), "cover", "chickenfoot" or "no_cover"."""
    go_out_on_double: bool
    """Whether a double may be a seat's last tile. Default: True."""
    mark_on_failed_cover: bool
    """Whether a seat that cannot cover a double marks its train. Default: True."""
    mexican_train: str
    """Whether there is a Mexican train: "shared" (default), "optional" or "none"."""
    double_blank: int
    """What the 0-0 scores, from 0 to 100. Default: 0."""
    draws: str
    """How often a seat may draw: "each_tile" (default) or "each_turn"."""
    marker_off: str
    """Which plays remove a seat's marker: "own_train" (default) or "any_play"."""
    finish_first_lap: bool
    """Whether every seat is sure of one turn. Default: False."""


class EnvOptions(RuleOptions, total=False):
    """What every environment takes."""

    rules: Rules | PathLike | Mapping[str, object] | None
    """The rules as a whole: a `Rules`, a preset's name or a rule file. Default: the standard."""
    episode: str
    """One "round" (default), with its engine and starter at random, or a whole "match"."""
    reward: str
    """What a seat is paid for: its "margin" over the others (default), its "score" or a "win"."""
    observation: str | Sequence[str]
    """What a seat sees: "flat" (default), or one or more of "moves", "tiles" and "history"."""
    features: str
    """The version of the "moves" features: "v1" (default) or "v2"."""
    skip_forced: bool
    """Whether to play the moves that offer no choice. Default: only in Gymnasium."""
    illegal_action: str
    """What an illegal action does: "raise", or "terminate" with the worst reward. Default:
    "terminate" in Gymnasium, and "raise" elsewhere."""
    render_mode: str | None
    """What `render` does: "ansi" returns text, "rgb_array" returns a picture, and "human" prints
    the table, after each step too. Default: None."""


class LearnerOptions(EnvOptions, total=False):
    """What the environments with one learner take."""

    opponents: object
    """An agent, or a list with one for each seat, or for each opponent clockwise from the learner.
    Default: "planner"."""
    seat: int | str
    """The learner's seat, or "random" for a new one in each episode. Default: 0."""


class VectorOptions(LearnerOptions, total=False):
    """What the environments with one learner in each of many games take."""

    num_threads: int
    """The threads that step the games. The results are the same for any number. Default: 1."""
    max_episode_steps: int | None
    """Truncates an episode after this many of the learner's steps. Default: no limit."""
