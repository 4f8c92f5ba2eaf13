"""Each setting of a run, with the forms that `train` takes it in, and its meaning.

`help(train)`, editors, type checkers and `mexitrain train --help` all read this. The defaults and
the limits are in `Settings`.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypeAlias, TypedDict

from mexitrain_env import Rules
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.seating.interfaces import AgentLike

if TYPE_CHECKING:
    from torch import nn

RuleSource: TypeAlias = Rules | PathLike | Mapping[str, object]
Network: TypeAlias = "nn.Module | Callable[[], nn.Module] | str"


class TrainOptions(TypedDict, total=False):
    """The settings of a run, which `train` takes as keywords."""

    minutes: float | None
    """How long to train, by the clock."""
    steps: int | float | None
    """Or how many decisions to learn from, over all ranks. Forced moves do not count."""
    rules: RuleSource | Sequence[RuleSource] | None
    """A preset, a rule file or a table of options; or a list of those, each with its `share`."""
    opponents: AgentLike | Sequence[AgentLike] | Mapping[AgentLike, float]
    """Who fills the other seats, as a list or a dict of weights. Beside any agent, "self" is the
    learner, and "past" one of its earlier policies. With none, the run is self-play."""
    start_from: PathLike | None
    """A policy, a run or a snapshot to go on from. The last two bring their critic."""
    start_sha256: str
    """The hash of the weights to go on from. The run fills it in, so that a replay is checked."""
    start_chickenfoot: bool
    """Take only the second network of `start_from`, which plays chickenfoot."""
    episode: Literal["round", "match"]
    """What is played out and rewarded as a whole."""
    reward: Literal["margin", "score", "win"]
    """What the learner plays for: a lead in pips, few pips of its own, or the win."""
    features: Literal["v1", "v2"]
    """The version of the move features. "v2" is slower, and tells more."""
    position_share: float
    """The part of the episodes that the learner sees as positions, with no history."""
    seed: int
    """Fixes the first weights, the deals and the sampled moves."""
    network: "Network | None"
    """A torch module, its class or FILE.py:CLASS, in place of the stock network. It turns a dict
    of observations into a logit for each legal move."""
    critic: "Network | None"
    """Likewise, in place of the stock critic. It returns a value for each observation."""
    context_width: int
    """The width of the stock network's layer that reads the position."""
    first_width: int
    """The width of its first layer for each move."""
    second_width: int
    """The width of its second layer for each move."""
    critic_width: int
    """The width of the stock critic's first layer. The second has half as many."""
    batch_rounds: int | float
    """The rounds that each rank plays for one update."""
    minibatch: int | float
    """The decisions of one gradient step, on each rank."""
    optimiser: Literal["soap", "adam"]
    """SOAP is Adam in the eigenbasis of each layer's gradients."""
    learning_rate: float
    """The policy's, at the start. It falls linearly to 0."""
    critic_learning_rate: float
    """The critic's, likewise."""
    weight_decay: float
    """The decoupled decay of the matrices."""
    step_limit: float
    """The optimiser's longest step, in learning rates. It keeps early steps from doing harm."""
    critic_warmup: float | None
    """The part of the run in which only the critic learns. Unless given, there is a short warm-up
    when `start_from` brings no critic, and otherwise none."""
    gae_lambda: float
    """The lambda of the advantages."""
    critic_lambda: float
    """The lambda of the critic's targets."""
    clip: float
    """PPO's limit on the change in a move's probability, as a ratio."""
    entropy: float
    """The weight of the entropy bonus at the start."""
    final_entropy: float
    """Its weight at the end. It moves there linearly."""
    device: str
    """Where the networks run: cpu, cuda or cuda:N. The games always run on the CPU."""
    threads: int
    """0 is this rank's share of the usable cores. To use more than 8, raise both batch sizes."""
    precision: Literal["auto", "float32", "bfloat16"]
    """Of the matrix products. "auto" is bfloat16 for the stock networks on a processor with
    AVX512-BF16, and otherwise float32."""
    snapshot_seconds: float
    """How often to save."""
    snapshot_steps: int | float
    """If above 0, save every so many decisions instead."""
    keep_snapshots: int
    """How many of the newest to keep. 0 keeps three, or all that `snapshot_steps` fixes."""
    export: bool
    """Whether a network of your own must end as an ONNX file."""
    measure_against: AgentLike
    """The opponent for the live curve. Unless given, the run's own fixed opponents, or planner."""
    measure_rounds: int | float
    """The rounds of one measurement. 0 measures nothing."""
    measure_seconds: float
    """The least time between two measurements."""
    measure_steps: int | float
    """If above 0, measure every so many decisions instead."""
