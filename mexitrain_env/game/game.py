"""`Game`, a match played move by move, and `View`, what one seat knows of it."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from ..compiler.records import Array, Record
from ..engine import match
from ..engine.options import Rules, most_moves
from ..engine.state import DRAW, GAME, MAX_TILES, NO_MOVE, PENALTY, new_games, pack_play
from ..inputs.errors import IllegalMoveError, InputError, quote
from ..inputs.values import check_int, check_seed
from ..knowledge.app_moves import count_sensible
from . import stepping
from .deals import read_decks, write_deal
from .moves import Event, Move, Tile, event_from_code, read_code, tile_from_code
from .position import POSITION_FORMAT, read_position, write_position
from .view import Facts, Position, legal_moves_of
from .view_json import parse_text, read_view, write_view


class View(Facts):
    """A snapshot of what `seat` knows. It holds no hidden tile and no link to its game.

    Trains are named by their seat's number, or "M". Get one from `Game.view`, `from_json` or
    `from_position`. It cannot be changed.
    """

    def sample_game(self, seed: int | None = None) -> "Game":
        """A game that this seat cannot tell from the real one: its view there equals this one.

        Every deal of this round that would have allowed the same moves is as likely.

        Args:
            seed: Fixes the deal, and those of the rounds to come. Random if omitted.
        """
        return Game._sample(self, check_seed(seed))

    def to_json(self) -> str:
        """This view as one line of JSON, which `from_json` reads."""
        return write_position(self, self._position) if self._position else write_view(self)

    @classmethod
    def from_json(cls, source: str | Mapping[str, object]) -> Self:
        """Read a view, and replay its history to check it.

        Args:
            source: What `to_json` wrote, as text or as the object parsed from it.
        """
        parsed = parse_text(source)
        if isinstance(parsed, Mapping) and parsed.get("format") == POSITION_FORMAT:
            return read_position(cls, parsed)
        return read_view(cls, parsed)

    @classmethod
    def from_position(cls, position: str | Mapping[str, object]) -> Self:
        """The view of the seat to move, from what lies on the table.

        What only the order of moves could tell is inferred. If the position has `legal_moves`,
        they are the view's, whatever the rules say.

        Args:
            position: JSON text or a mapping, with the fields in `docs/positions.md`.
        """
        return read_position(cls, parse_text(position))

    def _identity(self) -> tuple[object, ...]:
        if self._position:
            return (self.to_json(),)
        opening = self.round, self.rounds_left, self.starter, self.first_seat, self.engine_draws
        tiles = self.engine, self.seat, self.hand, self.drawn
        scores = self.round_scores, self.totals
        return self.rules, opening, tiles, self.history, self.past_rounds, scores

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())


class Game:
    """The whole truth about a match. Agents get a `View` of it, never the game itself.

    Args:
        rules: The standard game if omitted.
        seed: Fixes the deal of every round, whatever is played. Random if omitted.
        deals: One deal for each round, in place of shuffling.
        only_round: Play this round alone.
        starter: Who starts that lone round.
    """

    _seat: int
    _history: list[Event]
    _first_draw: int  # where the boneyard began in the deck
    _drawers: list[int]  # who took each tile that has left the boneyard
    _decks: tuple[list[int], ...]  # of the rounds begun; empty where a sampled game has none
    _lone_round: dict[str, int] | None  # the keywords that choose the rounds; None if none can
    _position: Position | None  # that this round was sampled from
    _sampled_round: int | None = None

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        *,
        deals: Sequence[Mapping[str, object]] | None = None,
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
        """The options of the game."""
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
        """The scores of the finished rounds, as `[round][seat]`."""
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
        """All that a seat knows now, and nothing else.

        Args:
            seat: Any seat, to move or not.
        """
        seat = check_int("seat", seat, 0, self._rules.num_players - 1)
        known = np.empty(1, GAME)
        stepping.copy_known(self._games, seat, known)
        history = tuple(self._history)
        if position := self._position:
            plays = tuple(move for _, move in history if move.tile)
            position = position._replace(plays=position.plays + plays)
            known["history"] = self._games["history"]  # it may hold the app's own moves
        earlier = self._past_rounds, self._round_scores
        return View(self._rules, seat, known, history, self._drawn(seat), *earlier, position)

    def play(self, move: Move | str) -> None:
        """Make a move. If it ends a round, the next is dealt.

        An illegal move raises `IllegalMoveError`, which names the rule, and changes nothing.

        Args:
            move: A `Move`, or its text, such as "12-5@M".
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
        game = self._games[0]
        taken = int(game["next_draw"])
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
        twin._games = _copy_of(self._games)
        twin._history = self._history.copy()
        twin._drawers = self._drawers.copy()
        return twin

    __copy__ = copy

    @classmethod
    def _sample(cls, view: View, seed: int) -> Self:
        """See `View.sample_game`."""
        games = np.empty(1, GAME)
        owners = np.empty(MAX_TILES, np.int8)  # of the deck's places
        drawn = np.array([pack_play(0, *tile) for tile in view.drawn], np.int16)
        taken = stepping.sample_game(view._known, view.seat, drawn, np.uint64(seed), games, owners)
        if taken == stepping.ILLEGAL:
            raise InputError("no deal could give this view: the hidden tiles do not fit the play")

        game = object.__new__(cls)
        game._games = games
        game._rules = view.rules
        game._seed = games["seed"][0]
        game._given_decks = None
        game._seat = view.to_move
        game._over = view.over
        game._sampled_round = view.round
        game._rounds = range(view.round - len(view.past_rounds), view.round + view.rounds_left + 1)
        game._past_rounds = view.past_rounds
        game._round_scores = view.round_scores
        game._position = view._position
        if view._position:
            _fit_to_our_rules(view, games["table"][0])
            game._history = []
            game._first_draw = taken
            game._lone_round = None
            deck = []
        else:
            game._history = list(view.history)
            game._first_draw = view.rules.num_players * view.rules.hand_size
            game._lone_round = _lone_round_of(view)
            deck = games["deck"][0].tolist()
        game._decks = (*[[]] * len(view.past_rounds), deck)
        game._drawers = owners[game._first_draw : taken].tolist()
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

    def _settled_scores(self) -> list[int] | None:
        """The scores of the round that a play-out is asked about, if that has ended already.

        A sample stands for the round that it was drawn in. A move that ends that round deals the
        next, as in any game, but whoever tries the move wants to know what it scored.
        """
        is_past_sample = self._sampled_round is not None and self.round > self._sampled_round
        if self._over or (is_past_sample and not self._history):
            return list(self._round_scores[-1])
        return None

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
        seats = self._rules.num_players
        shuffled = self._given_decks is None
        if self._given_decks is not None:
            deck = self._given_decks[len(self._past_rounds)]
            self._games["deck"][0, : len(deck)] = deck
        starter = (self._lone_round or {}).get("starter", self.round % seats)
        rounds_left = self._rounds[-1] - self.round
        stepping.begin_round(self._games, self._seed, shuffled, self.round, starter, rounds_left)
        table = self._games["table"][0]
        self._decks += (self._games["deck"][0].tolist(),)
        self._seat = int(table["seat"])
        self._history = []
        self._position = None
        self._first_draw = seats * self._rules.hand_size
        self._drawers = [(starter + draw) % seats for draw in range(table["engine_draws"])]

    def _drawn(self, seat: int) -> tuple[Tile, ...]:
        boneyard = self._games["deck"][0, self._first_draw :][: len(self._drawers)].tolist()
        draws = zip(self._drawers, boneyard, strict=True)
        return tuple(tile_from_code(code) for drawer, code in draws if drawer == seat)


setup_of = Game._setup
until_round_ends = Game._until_round_ends
settled_scores = Game._settled_scores


def state_of(source: Game | View) -> Array:
    """The engine's array of one game. A view's has its secrets zeroed."""
    return source._known if isinstance(source, View) else source._games


def without_needless_moves(view: View) -> View:
    """The view as a network is shown it: see `app_moves`. Its moves begin those of `view`."""
    if not view._position or (count := count_sensible(view._known)) >= len(view.legal_moves):
        return view
    known = _copy_of(view._known)
    known["table"]["given_moves"] = count
    return View(view.rules, view.seat, known, (), (), (), (), view._position)


def _copy_of(games: Array) -> Array:
    # As bytes: NumPy would copy field by field, slowly, and leave stray memory in the padding.
    return games.view(np.uint8).copy().view(GAME)


def _lone_round_of(view: View) -> dict[str, int] | None:
    """The keywords of a `Game` that has the view's round and those to come, if any has."""
    if view.past_rounds or view.round_scores:
        return None
    if view.rounds_left + 1 == view.rules.rounds and view.starter == 0:
        return {}
    return None if view.rounds_left else {"only_round": view.round, "starter": view.starter}


def _fit_to_our_rules(view: View, table: Record) -> None:
    """Make a sample of a position safe to play: the app's moves stand only if we can make them."""
    moves = view.legal_moves
    draws_nothing = not view.boneyard_size and Move("draw") in moves
    no_such_train = view.rules.mexican_train == "none" and any(m.train == "M" for m in moves)
    if draws_nothing or no_such_train or len(moves) > most_moves(view.rules):
        table["given_moves"] = 0
    table["may_hold"] = table["hand_sizes"][:, None]  # the estimates need not fit these hands
