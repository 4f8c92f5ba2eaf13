"""Plays an exported network without torch.

The arithmetic is done game by game in a fixed order, never by BLAS, so that a choice does not
depend on the size of the batch, the number of threads or the processor.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mexitrain_env import InputError, Move, View
from mexitrain_env.batch.players import CompiledAgent
from mexitrain_env.compiler.intrinsics import scratch
from mexitrain_env.compiler.jit import jit
from mexitrain_env.compiler.records import Array, Record, record
from mexitrain_env.engine.match import game_moves
from mexitrain_env.engine.state import MAX_MOVES, MOVE_LIST
from mexitrain_env.features.registry import Features, describe
from mexitrain_env.game.game import state_of
from mexitrain_env.game.view import require_turn
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.files import PathLike
from mexitrain_env.knowledge.app_moves import sensible_moves

from ..formats.policy_file import MAX_WIDTH, PolicyFile, read_policy
from .packing import Room, Weights, Workspace, network_for, network_in, pack_networks, workspace_in

_LAYERS = record(*((name, "f4", MAX_WIDTH) for name in ("situation", "context", "first", "second")))
LOGITS = record(("logits", "f4", MAX_MOVES))
_NONZERO = record(("inputs", "u2", MAX_WIDTH))


class Policy(CompiledAgent):
    """A trained stock network, from a policy file. It plays its most likely move, without torch.

    Args:
        source: The policy file's path.

    Attributes:
        about: How it was trained.
        sha256: The hash of its file.
        features: The version of the move features that it reads.
        observation: What `act_batch` reads, which is "moves".
        trim: True, since `act_batch` needs no rows of padding.
    """

    observation = "moves"
    trim = True

    def __init__(self, source: PathLike | PolicyFile) -> None:
        super().__init__(0)
        self._file = file = source if isinstance(source, PolicyFile) else read_policy(source)
        if file.network:
            raise InputError(f"this is no stock policy, but a {file.network}; use load_agent")
        self.about = file.about
        self.sha256 = file.sha256
        self.features: str = file.features_name
        self._weights = pack_networks(file)

    def logits(self, view: View) -> Array:
        """The network's score for each legal move; -inf for a draw or pass that is needless.

        Args:
            view: That of the seat to move.
        """
        require_turn(view)
        return score_game(self, state_of(view))[1]

    def rank(self, view: View) -> list[tuple[Move, float]]:
        """The legal moves with their probabilities, most likely first.

        Args:
            view: That of the seat to move.
        """
        return ranking(view, self.logits(view))

    def act_batch(self, observation: Mapping[str, Array]) -> Array:
        """The action for each row of a batch, as `act` would choose it.

        Args:
            observation: "moves" observations, in the version `features`.
        """
        features = self._file.features
        positions, moves, masks = batch_arrays(observation, ("position", "moves", "action_mask"))
        wanted = (len(masks), features.position_size), (*masks.shape, features.move_size)
        if masks.ndim != 2 or (positions.shape, moves.shape) != wanted:
            raise InputError(
                f"act_batch needs position [batch, {features.position_size}], moves [batch, rows, "
                f"{features.move_size}] and action_mask [batch, rows], not {[*positions.shape]}, "
                f"{[*moves.shape]} and {[*masks.shape]}; it reads features={self.features!r}"
            )
        positions, moves = (np.require(part, np.float32, ("C", "W")) for part in (positions, moves))
        masks = np.require(masks, np.int8, ("C", "W"))
        column = features.position_names.index("rules.chickenfoot")
        actions, logits = np.zeros(len(masks), np.int64), np.empty(masks.shape[1], np.float32)
        _choose_actions(self._weights, (positions, moves, masks), column, logits, actions)
        return actions

    _as_player = CompiledAgent._as_player  # noqa: SLF001 (quicker than its `act_batch`)

    def _choose(self, games: Array, rows: Array, streams: Array, moves: Array) -> None:
        _choose_moves(self._weights, games, rows, feature_room(self._file.features), moves)


def score_game(policy: Policy, games: Array) -> tuple[Array, Array]:
    """The legal moves of the first of `games`, and their logits."""
    codes, logits = np.empty(MAX_MOVES, np.int16), np.empty(MAX_MOVES, np.float32)
    room = feature_room(file_of(policy).features)
    count = score_first_game(games, weights_of(policy), codes, logits, room)
    return codes[:count], logits[:count]


def file_of(policy: Policy) -> PolicyFile:
    return policy._file  # noqa: SLF001


def weights_of(policy: Policy) -> Array:
    """As `pack_networks` lays them out."""
    return policy._weights  # noqa: SLF001


def for_every_move(view: View, logits: Array) -> Array:
    """`logits`, with -inf for the needless moves that a network was not shown."""
    return np.pad(logits, (0, len(view.legal_moves) - len(logits)), constant_values=-np.inf)


def ranking(view: View, logits: Array) -> list[tuple[Move, float]]:
    logits = for_every_move(view, logits)
    odds = np.exp(logits.astype(float) - logits.max())
    order = np.argsort(-logits, kind="stable")
    return [(view.legal_moves[index], float(odds[index] / odds.sum())) for index in order]


def batch_arrays(observation: object, names: Sequence[str]) -> list[Array]:
    if not (isinstance(observation, Mapping) and all(name in observation for name in names)):
        found = list(observation) if isinstance(observation, Mapping) else observation
        raise InputError(f"act_batch needs a dict with {', '.join(names)}, not {quote(found)}")
    return [np.asarray(observation[name]) for name in names]


def feature_room(features: Features) -> Room:
    """For one decision's position and moves. Their type tells compiled code the version."""
    return np.empty(1, features.position), np.empty(MAX_MOVES, features.move)


@jit
def _choose_moves(weights: Array, games: Array, rows: Array, room: Room, moves: Array) -> None:
    space = workspace_in(room, scratch(LOGITS).logits[:])
    for row in rows:
        moves[row] = best_move(network_for(weights, games[row], space), games[row], space)


@jit
def _choose_actions(
    weights: Array, batch: tuple[Array, Array, Array], column: int, logits: Array, actions: Array
) -> None:
    """`column` is the position's that says whether the rules are chickenfoot."""
    positions, moves, masks = batch
    for row in range(len(masks)):
        count = 0
        for action in range(masks.shape[1]):
            count = action + 1 if masks[row, action] else count
        if count > 1:
            network = network_in(weights, positions[row, column] != 0, positions[row], moves[row])
            _forward(network, positions[row], moves[row, :count], logits)
            best = count - 1
            for action in range(count - 2, -1, -1):
                if masks[row, action] and logits[action] >= logits[best]:
                    best = action
            actions[row] = best


@jit
def score_first_game(games: Array, weights: Array, codes: Array, logits: Array, room: Room) -> int:
    """Write the legal moves and their logits, and return their count."""
    game, space = games[0], workspace_in(room, logits)
    sensible = sensible_moves(game, codes)
    score_moves(network_for(weights, game, space), game, codes[:sensible], space)
    count = game_moves(game, codes)
    for index in range(sensible, count):
        logits[index] = -np.inf
    return count


@jit
def best_move(weights: Weights, game: Record, space: Workspace) -> int:
    codes = scratch(MOVE_LIST).codes
    count = sensible_moves(game, codes)
    best = 0
    if count > 1:
        score_moves(weights, game, codes[:count], space)
        for index in range(1, count):
            if space.logits[index] > space.logits[best]:
                best = index
    return int(codes[best])


@jit
def score_moves(weights: Weights, game: Record, codes: Array, space: Workspace) -> None:
    """Write the logits of the mover's `codes` to `space.logits`."""
    describe(game, int(game.table.seat), codes, space.position[0], space.moves)
    _forward(weights, space.position_row, space.move_rows[: len(codes)], space.logits)


@jit
def _forward(weights: Weights, position: Array, moves: Array, logits: Array) -> None:
    layers = scratch(_LAYERS)
    situation = layers.situation[: len(weights.position_bias)]
    context = layers.context[: len(weights.context_bias)]
    first = layers.first[: len(context)]
    second = layers.second[: len(weights.hidden_bias)]
    linear(position, weights.position, weights.position_bias, situation)
    relu(situation)
    linear(situation, weights.context, weights.context_bias, context)
    for index in range(len(moves)):
        linear(moves[index], weights.move, context, first)
        relu(first)
        linear(first, weights.hidden, weights.hidden_bias, second)
        relu(second)
        logit = np.float32(0)
        for unit in range(len(second)):
            logit += second[unit] * weights.score[unit, 0]
        logits[index] = logit


@jit
def relu(values: Array) -> None:
    for unit in range(len(values)):
        values[unit] = max(values[unit], np.float32(0))


@jit
def linear(inputs: Array, weight: Array, bias: Array, out: Array) -> None:
    """`out = inputs @ weight + bias`, skipping the many inputs that are zero, four at a time."""
    nonzero = scratch(_NONZERO).inputs
    count = 0
    for index in range(len(inputs)):
        nonzero[count] = index
        count += inputs[index] != 0
    for unit in range(len(out)):
        out[unit] = bias[unit]
    for at in range(0, count - 3, 4):
        a, b, c, d = nonzero[at], nonzero[at + 1], nonzero[at + 2], nonzero[at + 3]
        xa, xb, xc, xd = inputs[a], inputs[b], inputs[c], inputs[d]
        wa, wb, wc, wd = weight[a], weight[b], weight[c], weight[d]
        for unit in range(len(out)):
            out[unit] += (xa * wa[unit] + xb * wb[unit]) + (xc * wc[unit] + xd * wd[unit])
    for at in range(count - count % 4, count):
        xa, wa = inputs[nonzero[at]], weight[nonzero[at]]
        for unit in range(len(out)):
            out[unit] += xa * wa[unit]
