"""Importing this registers one round of the game with OpenSpiel, as "python_mexican_train".

It needs the `openspiel` extra. See `docs/trainers.md`.
"""

import copy
import dataclasses
import functools
import itertools
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self

import numpy as np
import pyspiel

from .compiler.records import Array
from .engine.options import MAX_DOUBLE, MAX_SEATS, Rules, most_pips
from .engine.state import DRAW, MEXICAN, PASS, PENALTY, new_games, pack_play
from .game.game import Game, View
from .game.moves import Move, Tile, move_from_code
from .game.pictures.text import render_text
from .inputs.errors import IllegalMoveError, InputError, quote
from .observations.actions import count_actions, decode, flat_action
from .observations.observer import observe

__all__ = ["MexicanTrainGame", "MexicanTrainState"]

_CHANCE = int(pyspiel.PlayerId.CHANCE)
_TERMINAL = int(pyspiel.PlayerId.TERMINAL)
_TILES = [Tile(high, low) for high in range(MAX_DOUBLE + 1) for low in range(high + 1)]
_NUMBER_OF = {tile: number for number, tile in enumerate(_TILES)}
_NUMBER_OF_TEXT = {str(tile): number for tile, number in _NUMBER_OF.items()}
_CODES = [pack_play(0, *tile) for tile in _TILES]
_PER_MOVE = 1 / 128

# OpenSpiel has no None, so 0 stands for the usual hand size and number of rounds.
_USUAL = {field.name for field in dataclasses.fields(Rules) if field.default is None}
_PARAMETERS = Rules().to_dict() | dict.fromkeys([*_USUAL, "players"], 0)

_GAME_TYPE = pyspiel.GameType(
    short_name="python_mexican_train",
    long_name="Python Mexican Train",
    dynamics=pyspiel.GameType.Dynamics.SEQUENTIAL,
    chance_mode=pyspiel.GameType.ChanceMode.EXPLICIT_STOCHASTIC,
    information=pyspiel.GameType.Information.IMPERFECT_INFORMATION,
    utility=pyspiel.GameType.Utility.ZERO_SUM,
    reward_model=pyspiel.GameType.RewardModel.TERMINAL,
    max_num_players=MAX_SEATS,
    min_num_players=2,
    provides_information_state_string=True,
    provides_information_state_tensor=True,
    provides_observation_string=True,
    provides_observation_tensor=True,
    parameter_specification=_PARAMETERS,
)


class MexicanTrainGame(pyspiel.Game):
    """One round of Mexican Train. A seat's return is its margin in pips.

    Args:
        params: The options of `Rules`, with 0 for the usual `hand_size` or `rounds`.
    """

    def __init__(self, params: Mapping[str, object] | None = None) -> None:
        self.rules = rules = _read_parameters(dict(params or {}))
        seats = rules.num_players
        tiles = rules.num_tiles
        info = pyspiel.GameInfo(
            num_distinct_actions=count_actions(rules, indexed=False),
            max_chance_outcomes=max(tiles, rules.rounds * seats),
            num_players=seats,
            min_utility=-most_pips(rules),
            max_utility=most_pips(rules),
            utility_sum=0.0,
            # A tile is drawn and played once at most, and two laps of passes open every train.
            max_game_length=2 * tiles * (1 + 2 * seats),
        )
        super().__init__(_GAME_TYPE, info, rules.to_dict())

    def __reduce__(self) -> tuple[type[Self], tuple[dict[str, object]]]:
        return type(self), (self.rules.to_dict(),)

    def new_initial_state(self) -> "MexicanTrainState":
        return MexicanTrainState(self)

    def max_chance_nodes_in_history(self) -> int:
        return 1 + self.rules.num_tiles

    def make_py_observer(
        self,
        iig_obs_type: pyspiel.IIGObservationType | None = None,
        params: Mapping[str, object] | None = None,
    ) -> "_Observer":
        if isinstance(iig_obs_type, dict):  # from C++, which leaves the default type out
            iig_obs_type, params = None, iig_obs_type
        kind = iig_obs_type or pyspiel.IIGObservationType(perfect_recall=False)
        if params or kind.private_info == pyspiel.PrivateInfoType.ALL_PLAYERS:
            raise InputError("an observer sees one hand at most, and takes no parameters")
        return _Observer(self.rules, kind)

    def sample_state(self, view: View, seed: int | None = None) -> "MexicanTrainState":
        """A state of the view's round that its seat cannot tell from the real one.

        Args:
            view: What one seat knows, in a round under this game's rules.
            seed: Fixes where the hidden tiles lie.
        """
        if view.rules != self.rules:
            raise InputError("the view has other rules: load the game with view.rules.to_dict()")
        if view.over:
            raise InputError("the view's round is over, so there is nothing left to play")
        if view._position:
            raise InputError("a position has no order of moves, which OpenSpiel's states need")
        if any(move._code == PENALTY for _, move in view.history):
            raise InputError("this round has a penalty for a last tile, which OpenSpiel's lacks")
        tiles = iter(_deck_of(view.sample_game(seed)))
        actions = (_actions(self.rules, seat)[move._code] for seat, move in view.history)
        state = self.new_initial_state()
        state.apply_action(view.round * self.rules.num_players + view.starter)
        for action in itertools.chain(actions, [None]):
            while state.current_player() == _CHANCE:
                state.apply_action(next(tiles))
            if action is not None:
                state.apply_action(action)
        return state


class MexicanTrainState(pyspiel.State):
    """Chance picks the round and its starter, and then each tile as it is dealt or drawn.

    Args:
        game: The game whose rules it follows.
    """

    def __init__(self, game: MexicanTrainGame) -> None:
        super().__init__(game)
        self._round = _Round(game.rules)

    def view(self, player: int) -> View:
        """What `player` knows, for this project's agents. `mt.encode` makes a move an action.

        Args:
            player: A seat.
        """
        if self._round.game is None:
            raise InputError("there is no view until chance has finished the deal")
        return self._round.game.view(player)

    def current_player(self) -> int:
        game = self._round.game
        if game is None or self._round.drawing:
            return _CHANCE
        return _TERMINAL if game.over else game.seat

    def is_terminal(self) -> bool:
        return self.current_player() == _TERMINAL

    def chance_outcomes(self) -> list[tuple[int, float]]:
        outcomes = self._round.outcomes
        return [(outcome, 1 / len(outcomes)) for outcome in outcomes]

    def returns(self) -> list[float]:
        game = self._round.game
        seats = self._round.rules.num_players
        scores = game.totals if game else [0] * seats
        return [(sum(scores) - seats * score) / (seats - 1) for score in scores]

    def resample_from_infostate(
        self, player_id: int, probability_sampler: Callable[[], float]
    ) -> "MexicanTrainState":
        """A state with the same information state for that player, and the hidden tiles anew."""
        if self.current_player() < 0:
            raise InputError("a state can be resampled only where a player is to move")
        seed = int(probability_sampler() * 2**53)
        return self.get_game().sample_state(self.view(player_id), seed)

    def _legal_actions(self, player: int) -> list[int]:
        return sorted(self._round.legal_moves())

    def _apply_action(self, action: int) -> None:
        if self.current_player() == _CHANCE:
            self._round.settle(action)
        else:
            self._round.play(action)

    def _action_to_string(self, player: int, action: int) -> str:
        rules = self._round.rules
        if player == _CHANCE and self._round.opening is None:
            return str(_Opening(*divmod(action, rules.num_players)))
        if player == _CHANCE:
            return str(_TILES[action])
        # Only the position says which way round a tile lies.
        if player == self.current_player() and action in (legal := self._round.legal_moves()):
            return str(legal[action])
        codes = {number: code for code, number in _actions(rules, player).items()}
        return str(move_from_code(codes[action]))

    def __str__(self) -> str:
        lines = [str(self._round.opening)] if self._round.opening else []
        lines.append("tiles: " + " ".join(str(_TILES[number]) for number in self._round.taken))
        if game := self._round.game:
            lines.append(_moves_text(game.view(0), self._round.drawing))
        return "\n".join(lines)


class _Opening(NamedTuple):
    round: int
    starter: int

    def __str__(self) -> str:
        return f"round {self.round}, starter {self.starter}"


@dataclasses.dataclass
class _Round:
    """A `Game` whose deck is put in order only as chance takes tiles from it."""

    rules: Rules
    opening: _Opening | None = None
    taken: tuple[int, ...] = ()  # the tiles dealt and drawn, in order
    left: tuple[int, ...] = ()
    game: Game | None = None  # once the deal is complete
    drawing: bool = False  # the mover has chosen to draw, and chance owes the tile

    def __deepcopy__(self, memo: object) -> Self:
        return dataclasses.replace(self, game=copy.copy(self.game))

    @property
    def outcomes(self) -> range | tuple[int, ...]:
        return self.left if self.opening else range(self.rules.rounds * self.rules.num_players)

    def legal_moves(self) -> dict[int, Move]:
        assert self.game
        actions = _actions(self.rules, self.game.seat)
        return {actions[move._code]: move for move in self.game.legal_moves()}

    def play(self, action: int) -> None:
        assert self.game
        move = self.legal_moves().get(action) or decode(self.game.view(self.game.seat), action)
        self.drawing = move._code == DRAW
        if not self.drawing:
            self.game.play(move)

    def settle(self, outcome: int) -> None:
        rules = self.rules
        if outcome not in self.outcomes:
            raise IllegalMoveError(f"{quote(outcome)} is not among the chance outcomes")
        if self.opening is None:
            self.opening = _Opening(*divmod(outcome, rules.num_players))
            self.left = _tiles_to_deal(rules, self.opening.round)
            return
        place = self.left.index(outcome)
        self.taken += (outcome,)
        self.left = self.left[:place] + self.left[place + 1 :]
        if self.game:
            deck = self._deck()
            self.game._games["deck"][0, : len(deck)] = deck
            self.game._decks = (deck,)
            self.game.play("draw")
            self.drawing = False
        elif len(self.taken) >= rules.num_players * rules.hand_size:
            self._deal()

    def _deal(self) -> None:
        """Start the game, unless its search for the engine takes a tile that chance still owes."""
        assert self.opening
        game = Game(self.rules, seed=0, only_round=self.opening.round, starter=self.opening.starter)
        game._given_decks = [self._deck()]
        game._decks = ()
        game._begin_round()
        if game.view(0).boneyard_size == len(self.left):
            self.game = game

    def _deck(self) -> list[int]:
        return [_CODES[number] for number in self.taken + self.left]


class _Observer:
    """OpenSpiel's strings and tensors. They come from a `View`, so they hold no hidden tile.

    An observer of only the table, or only the hand, has a string and no tensor.
    """

    def __init__(self, rules: Rules, kind: pyspiel.IIGObservationType) -> None:
        self._perfect_recall = kind.perfect_recall
        self._sees_table = kind.public_info
        self._sees_hand = kind.private_info == pyspiel.PrivateInfoType.SINGLE_PLAYER
        self.tensor: Array | None = None
        self.dict: dict[str, Array] = {}
        if self._sees_table and self._sees_hand:
            self._make_room(rules)

    def _make_room(self, rules: Rules) -> None:
        seats = rules.num_players
        tiles = rules.num_tiles
        shapes = {"observation": observe(Game(rules, seed=0).view(0))["observation"].shape}
        if self._perfect_recall:
            shapes |= {
                "seats": (3, seats),  # the observer, the starter and the first to move
                "round": (rules.rounds,),
                "engine": (rules.highest_double + 1,),
                "counts": (2,),  # of draws for the engine, and of moves
                "played_by": (tiles, seats),
                "played_on": (tiles, seats + 1),
                "played_at": (tiles, 2),  # the move's number, by whether the high end lies inward
                "drawn": (tiles,),  # the order of the observer's own draws
                "draws_at": (tiles,),  # the move's number, for each draw in turn
            }
        edges = np.cumsum([np.prod(shape) for shape in shapes.values()])
        self.tensor = np.zeros(edges[-1], np.float32)
        parts = zip(shapes, np.split(self.tensor, edges[:-1]), strict=True)
        self.dict = {name: part.reshape(shapes[name]) for name, part in parts}

    def set_from(self, state: MexicanTrainState, player: int) -> None:
        if self.tensor is None:
            return
        self.tensor.fill(0)
        if state._round.game:
            view = state.view(player)
            self.dict["observation"][:] = observe(view)["observation"]
            if self._perfect_recall:
                self._recall(view, state._round.drawing)

    def _recall(self, view: View, drawing: bool) -> None:
        """Seats and trains count from the observer. The moves that are left out are passes."""
        parts = self.dict
        seats = view.rules.num_players
        parts["seats"][range(3), [view.seat, view.starter, view.first_seat]] = 1
        parts["round"][view.round] = parts["engine"][view.engine] = 1
        parts["counts"][:] = view.engine_draws, len(view.history) + drawing
        parts["counts"] *= _PER_MOVE
        for order, own in enumerate(view.drawn, 1):
            parts["drawn"][_NUMBER_OF[own]] = order * _PER_MOVE
        draws = itertools.count()
        for number, (seat, move) in enumerate(view.history, 1):
            if move.tile:
                tile = _NUMBER_OF[move.tile]
                train = (move.train - view.seat) % seats if isinstance(move.train, int) else seats
                parts["played_by"][tile, (seat - view.seat) % seats] = 1
                parts["played_on"][tile, train] = 1
                parts["played_at"][tile, int(move.inner == move.tile.high)] = number * _PER_MOVE
            elif move._code == DRAW:
                parts["draws_at"][next(draws)] = number * _PER_MOVE

    def string_from(self, state: MexicanTrainState, player: int) -> str:
        whose = f"seat {player}, " if self._sees_hand else ""
        if not state._round.game:
            return f"{whose}before the deal"
        view = state.view(player)
        if self._sees_table and not self._perfect_recall:
            return render_text(view, show_hand=self._sees_hand)
        lines = []
        if self._sees_table:
            lines += [
                f"{whose}round {view.round}, starter {view.starter}",
                f"engine {view.engine} after {view.engine_draws} draws, first {view.first_seat}",
            ]
        if self._sees_hand:
            lines.append(f"hand: {' '.join(map(str, view.hand))}")
            if self._perfect_recall:
                lines.append(f"drawn: {' '.join(map(str, view.drawn))}")
        if self._sees_table:
            lines.append(_moves_text(view, state._round.drawing))
        return "\n".join(lines)


def _moves_text(view: View, drawing: bool) -> str:
    text = "moves: " + " ".join(f"{seat}:{move}" for seat, move in view.history)
    if view.over:
        return f"{text}\nscores: {' '.join(map(str, view.totals))}"
    return f"{text}\nseat {view.to_move} is drawing" if drawing else text


def _read_parameters(params: dict[str, Any]) -> Rules:
    if players := params.pop("players", 0):  # OpenSpiel's own name, which its tools pass
        if params.get("num_players", players) not in (players, _PARAMETERS["num_players"]):
            raise InputError(f"players={players} contradicts num_players={params['num_players']}")
        params["num_players"] = players
    return Rules(**{name: value for name, value in params.items() if value or name not in _USUAL})


def _deck_of(game: Game) -> list[int]:
    """The tiles of the round in play, in the order in which they are dealt and drawn."""
    deal = game.deals[-1]
    return [_NUMBER_OF_TEXT[tile] for tile in itertools.chain(*deal["hands"], deal["boneyard"])]


@functools.lru_cache(maxsize=64)
def _tiles_to_deal(rules: Rules, index: int) -> tuple[int, ...]:
    return tuple(sorted(_deck_of(Game(rules, seed=0, only_round=index))))


@functools.lru_cache(maxsize=64)
def _actions(rules: Rules, seat: int) -> dict[int, int]:
    """The flat action for the code of each move that `seat` could ever make."""
    numbers = range(rules.highest_double + 1)
    packed = new_games(rules, 1)["table"]["rules"][0]
    plays = itertools.product([*range(rules.num_players), MEXICAN], numbers, numbers)
    codes = [*itertools.starmap(pack_play, plays), DRAW, PASS]
    return {code: flat_action(packed, seat, code) for code in codes}


pyspiel.register_game(_GAME_TYPE, MexicanTrainGame)
