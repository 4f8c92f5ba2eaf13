"""A match, or one round of it, played move by move."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..compiler.records import Array, Record
from ..engine import match
from ..engine.options import Rules, most_moves
from ..engine.state import DRAW, GAME, MAX_TILES, NO_MOVE, PENALTY, new_games, pack_play
from ..inputs.errors import IllegalMoveError, InputError, quote
from ..inputs.values import check_int, check_seed
from . import stepping
from .deals import read_decks, write_deal
from .moves import Event, Move, Tile, event_from_code, read_code, tile_from_code
from .position import Position
from .view import View, legal_moves_of


def _fit_to_our_rules(view: View, table: Record) -> None:
    """Let a game go on from a position. Every game from one passes through here.

    Whatever `from_position` accepts then plays out safely, or is refused in one line where it
    would be played. So the given moves stand only if our engine can make them all and go on.
    """
    moves = view.legal_moves
    draws_nothing = not view.boneyard_size and Move("draw") in moves
    no_such_train = view.rules.mexican_train == "none" and any(m.train == "M" for m in moves)
    if draws_nothing or no_such_train or len(moves) > most_moves(view.rules):
        table["given_moves"] = 0
    table["may_hold"] = table["hand_sizes"][:, None]  # the estimates need not fit these hands


class Game:
    """The whole truth about a match. Agents get a `View` of it, never the game itself.

    `seed` fixes every deal, whatever is played; or `deals` gives exactly one for each round.
    `only_round` plays that round alone, and then `starter` may name who starts it.
    """

    _seat: int
    _history: list[Event]
    _first_draw: int  # where the boneyard began in the deck
    _drawers: list[int]  # who took each tile that has left the boneyard
    _decks: tuple[list[int], ...]  # of the rounds begun; empty where a sampled game has none
    _lone_round: dict[str, int] | None  # the keywords that choose the rounds; None if none can
    _position: Position | None  # that this round was sampled from

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        *,
        deals: Sequence[Mapping[str, Any]] | None = None,
        only_round: int | None = None,
        starter: int | None = None,
    ) -> None:
        rules = Rules() if rules is None else rules
        if not isinstance(rules, Rules):
            raise InputError(f"rules must be a Rules, not {quote(rules)}")
        self._rules = rules
        self._rounds = range(rules.rounds)
        if only_round is not None:
            only_round = check_int("only_round", only_round, 0, rules.rounds - 1)
            self._rounds = range(only_round, only_round + 1)
        if starter is not None:
            if only_round is None:
                raise InputError("starter needs only_round: in a match the seats start in turn")
            starter = check_int("starter", starter, 0, rules.num_players - 1)
        self._starter = starter
        lone_round = {"only_round": only_round, "starter": starter}
        self._lone_round = {name: value for name, value in lone_round.items() if value is not None}
        self._seed = np.uint64(check_seed(seed))
        self._given_decks = None if deals is None else read_decks(rules, deals, self._rounds)
        self._games = new_games(rules, 1)
        self._decks = ()
        self._round_scores: tuple[tuple[int, ...], ...] = ()
        self._past_rounds: tuple[tuple[Event, ...], ...] = ()
        self._over = False
        self._begin_round()

    @property
    def rules(self) -> Rules:
        return self._rules

    @property
    def over(self) -> bool:
        """Whether the last round has ended."""
        return self._over

    @property
    def seat(self) -> int:
        """The seat to move."""
        return self._seat

    @property
    def round(self) -> int:
        """The round in play, from 0; once the game is over, the last one."""
        return self._rounds[len(self._past_rounds)]

    @property
    def round_scores(self) -> list[list[int]]:
        """The scores of the finished rounds, as [round][seat]."""
        return [list(scores) for scores in self._round_scores]

    @property
    def totals(self) -> list[int]:
        """Each seat's score over the finished rounds. The lowest wins."""
        return self._games["sheet"]["totals"][0, : self._rules.num_players].tolist()

    @property
    def winners(self) -> list[int]:
        """The winning seats; empty until the game is over."""
        seats = stepping.winners(self._games) if self._over else 0
        return [seat for seat in range(self._rules.num_players) if seats >> seat & 1]

    @property
    def deals(self) -> list[dict[str, Any]]:
        """The deals of the rounds begun so far, in the form that `Game(deals=...)` takes.

        A sampled game has `{}` for each round whose deal it did not sample.
        """
        return [write_deal(self._rules, deck) if deck else {} for deck in self._decks]

    @property
    def histories(self) -> tuple[tuple[Event, ...], ...]:
        """The moves of each round begun so far."""
        return (*self._past_rounds, tuple(self._history))

    def legal_moves(self) -> list[Move]:
        """The moves open to the seat to move; none once the game is over."""
        return list(legal_moves_of(self._games))

    def view(self, seat: int) -> View:
        """All that `seat` knows now, and nothing else."""
        seat = check_int("seat", seat, 0, self._rules.num_players - 1)
        known = np.empty(1, GAME)
        stepping.copy_known(self._games, seat, known)
        history, drawn = tuple(self._history), self._drawn(seat)
        if position := self._position:
            plays = tuple(move for _, move in history if move.tile)
            position = position._replace(plays=position.plays + plays)
            known["history"] = self._games["history"]  # it may hold the app's own moves
        earlier = self._past_rounds, self._round_scores
        return View(self._rules, seat, known, history, drawn, *earlier, position)

    def play(self, move: Move | str) -> None:
        """Make a `Move`, or one typed as "12-5@M". If it ends a round, the next is dealt.

        An illegal move raises `IllegalMoveError`, which names the rule, and changes nothing.
        """
        seats, highest = self._rules.num_players, self._rules.highest_double
        try:
            code = move._code if isinstance(move, Move) else read_code(move, seats, highest)
        except (InputError, TypeError):  # only a view can say what it means, or what is wrong
            code = NO_MOVE
        outcome = stepping.try_move(self._games, code)
        if outcome == stepping.ILLEGAL:
            code = self.view(self._seat).find_move(move)._code
            outcome = stepping.try_move(self._games, code)
        self._note_move(code, outcome)

    def penalize(self) -> None:
        """The seat that has just played down to one tile did not call it: it draws two."""
        game, taken = self._games[0], int(self._games["next_draw"][0])
        if (seat := stepping.try_penalty(self._games)) == stepping.ILLEGAL:
            raise IllegalMoveError("no penalty is due: nobody has just played down to one tile")
        self._drawers += [seat] * (int(game["next_draw"]) - taken)
        self._history.append(event_from_code(seat, PENALTY))
        if match.round_over(game):
            self._end_round()

    def copy(self) -> Self:
        """An independent game that continues identically."""
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        # As bytes: NumPy would copy field by field, slowly, and leave stray memory in the padding.
        twin._games = self._games.view(np.uint8).copy().view(GAME)
        twin._history, twin._drawers = self._history.copy(), self._drawers.copy()
        return twin

    __copy__ = copy

    @classmethod
    def _sample(cls, view: View, seed: int) -> Self:
        """See `View.sample_game`."""
        game, rules = object.__new__(cls), view.rules
        game._games, owners = np.empty(1, GAME), np.empty(MAX_TILES, np.int8)
        drawn = np.array([pack_play(0, *tile) for tile in view.drawn], np.int16)
        taken = stepping.sample_game(
            view._known, view.seat, drawn, np.uint64(seed), game._games, owners
        )
        if taken == stepping.ILLEGAL:
            raise InputError("no deal could give this view: the hidden tiles do not fit the play")
        now, past_rounds = view.round, view.past_rounds
        game._rules, game._seat, game._over = rules, view.to_move, view.over
        game._rounds = range(now - len(past_rounds), now + view.rounds_left + 1)
        game._seed, game._given_decks, game._starter = game._games["seed"][0], None, None
        game._past_rounds, game._round_scores = past_rounds, view.round_scores
        game._position = view._position
        if view._position:
            _fit_to_our_rules(view, game._games["table"][0])
            game._history, game._first_draw, deck = [], taken, []
        else:
            game._history, deck = list(view.history), game._games["deck"][0].tolist()
            game._first_draw = rules.num_players * rules.hand_size
        game._decks = (*[[]] * len(past_rounds), deck)
        game._drawers = owners[game._first_draw : taken].tolist()
        game._lone_round = None
        if deck and not (past_rounds or view.round_scores):
            if len(game._rounds) == rules.rounds and view.starter == 0:
                game._lone_round = {}
            elif len(game._rounds) == 1:
                game._lone_round = {"only_round": now, "starter": view.starter}
        return game

    def _setup(self) -> dict[str, Any]:
        """The keywords that start this game afresh, with the deals of the rounds to come too."""
        if self._lone_round is None:
            raise InputError(
                "this sampled game has no record: its view did not know how all of it was dealt"
            )
        decks = list(self._given_decks or self._decks)
        for round_index in self._rounds[len(decks) :]:
            spare = self._games.copy()
            stepping.begin_round(spare, self._seed, True, round_index, 0, 0)
            decks.append(spare["deck"][0].tolist())
        return {"deals": [write_deal(self._rules, deck) for deck in decks], **self._lone_round}

    def _until_round_ends(self) -> Self:
        """A copy that is over once this round is, so that its last position can be seen."""
        twin = self.copy()
        twin._rounds = range(self._rounds[0], self.round + 1)
        return twin

    def _note_move(self, code: int, outcome: int) -> None:
        """Follow a move that the engine has made. `outcome` is the next seat, or ROUND_ENDED."""
        self._history.append(event_from_code(self._seat, code))
        if code == DRAW:
            self._drawers.append(self._seat)
        if outcome == stepping.ROUND_ENDED:
            self._end_round()
        else:
            self._seat = outcome

    def _end_round(self) -> None:
        scores = self._games["sheet"]["scores"][0, : self._rules.num_players]
        self._round_scores += (tuple(scores.tolist()),)
        if self.round == self._rounds[-1]:
            self._over = True
            self._seat = int(self._games["table"]["seat"][0])
        else:
            self._past_rounds = self.histories
            self._begin_round()

    def _begin_round(self) -> None:
        seats, shuffled = self._rules.num_players, self._given_decks is None
        if self._given_decks is not None:
            deck = self._given_decks[len(self._past_rounds)]
            self._games["deck"][0, : len(deck)] = deck
        starter = self.round % seats if self._starter is None else self._starter
        rounds_left = self._rounds[-1] - self.round
        stepping.begin_round(self._games, self._seed, shuffled, self.round, starter, rounds_left)
        table = self._games["table"][0]
        self._decks += (self._games["deck"][0].tolist(),)
        self._seat = int(table["seat"])
        self._history, self._position = [], None
        self._first_draw = seats * self._rules.hand_size
        self._drawers = [(starter + draw) % seats for draw in range(table["engine_draws"])]

    def _drawn(self, seat: int) -> tuple[Tile, ...]:
        boneyard = self._games["deck"][0, self._first_draw :][: len(self._drawers)].tolist()
        draws = zip(self._drawers, boneyard, strict=True)
        return tuple(tile_from_code(code) for drawer, code in draws if drawer == seat)


setup_of = Game._setup
until_round_ends = Game._until_round_ends


def state_of(source: Game | View) -> Array:
    """The engine's array of one game. A view's has its secrets zeroed."""
    return source._known if isinstance(source, View) else source._games
