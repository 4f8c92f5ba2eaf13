"""The conversation of `mexitrain play`: show the table, read a move, let the agents answer."""

import contextlib
import re

from rich.text import Text

from mexitrain_env import Game, IllegalMoveError, InputError, Move, Rules, View

from ...formats.commands import join_command
from .advice import hint_lines
from .board import Board, hand_lines, move_label, spaced, tile
from .live_match import LiveMatch
from .saves import SaveFile
from .screen import Screen, flow

_OWN_TRAIN = re.compile(r"(?<![a-z])(?:my own|own|mine|my|your|yours)(?: train)?$")
_VERBS = {"play": "plays it", "draw": "draws", "pass": "passes"}
_HELP = """\
2         make move 2 of the list
12-5 m    lay a tile: on m (Mexican), own, or a seat; omit it if only one fits
Enter     make the only move, or show the table again
auto      make every only move without asking; again, to be asked
hint      the champion's ranking of your moves, and your best train
scores    the score sheet
rules     the rules of this match
quit      stop; the match is saved"""
_CALL_HELP = "12-5 m!   call your last tile as you play down to one, or draw two"


def read_choice(view: View, typed: str) -> Move:
    """The legal move that was typed: by its number in the list, by name, or as the only one."""
    moves = view.legal_moves
    if not typed and len(moves) == 1:
        return moves[0]
    numbered = re.fullmatch(r"([0-9]{1,3})[.)]?", typed)
    if not numbered:
        return view.find_move(_OWN_TRAIN.sub(f" {view.seat}", typed))
    number = int(numbered[1])
    if not 1 <= number <= len(moves):
        choices = f"choose 1 to {len(moves)}" if len(moves) > 1 else "the only move is 1"
        raise IllegalMoveError(f"there is no move {number}; {choices}")
    return moves[number - 1]


class Conversation:
    """Plays a match to its end, or until the person leaves. Either way the match is saved."""

    def __init__(self, match: LiveMatch, file: SaveFile, screen: Screen, auto: bool) -> None:
        """With `auto`, the person is asked only when there is a choice."""
        self._match = match
        self._file = file
        self._screen = screen
        self._auto = auto
        self._seat = match.notes.seat
        history = match.game.histories[-1]
        own_moves = [made for made, event in enumerate(history, 1) if event.seat == self._seat]
        self._clear_news(seen=max(own_moves, default=0))

    def _clear_news(self, seen: int) -> None:
        """The person knows the round's first `seen` events, and what they have drawn so far."""
        self._seen = seen
        self._drawn: list[Text] = []
        self._penalty: list[Text] = []

    def run(self) -> None:
        self._file.write(self._match.record)  # a resumed match may be in a read-only place
        try:
            with contextlib.suppress(EOFError):
                while not self._match.game.over:
                    self._next_move()
        finally:
            self._file.write(self._match.record)
            self._farewell()

    @property
    def _board(self) -> Board:
        return Board(self._match.players, self._screen.width, self._seat)

    def _next_move(self) -> None:
        game = self._match.game
        if game.seat == self._seat:
            before = game.view(self._seat)
            if self._skips(before):
                position = self._match.play(before.legal_moves[0])
            else:
                position = self._match.play(*self._ask_move(before))
                self._clear_news(seen=len(position.histories[-1]))
            self._note_draws(before, position.view(self._seat))
        else:
            position = self._match.play(self._match.agent_move(game))
        if position.over:
            self._end_round(position)

    def _skips(self, view: View) -> bool:
        first, *others = view.legal_moves
        must_call = self._match.notes.announce and len(view.hand) == 2 and first.kind == "play"
        return self._auto and not (others or must_call)

    def _ask_move(self, view: View) -> tuple[Move, bool]:
        self._screen.page(self._table_page(view))
        self._autosave()
        only = view.legal_moves[0] if len(view.legal_moves) == 1 else None
        how = f"Enter {_VERBS[only.kind]}" if only else "a number or a tile"
        call = "; ! calls your last tile" if self._match.notes.announce else ""
        offer = "auto skips these" if only and not self._auto else "hint"
        prompt = f"Your move ({how}{call}; {offer}, help): "
        while True:
            line = self._screen.ask(prompt)
            typed = line.replace("!", "").strip()
            if not (typed or only) or typed in ("t", "table"):
                self._screen.page(self._table_page(view))
            elif typed in ("a", "auto"):
                self._auto = not self._auto
                if self._skips(view):
                    return view.legal_moves[0], True
                when = "only when you have a choice" if self._auto else "for every move"
                self._screen.say(f"You will be asked {when}.")
            elif not self._answer_request(typed, view):
                try:
                    return read_choice(view, typed), "!" in line
                except InputError as error:
                    self._screen.complain(str(error))

    def _answer_request(self, typed: str, view: View) -> bool:
        width = self._screen.width
        if typed in ("h", "hint"):
            self._screen.show(hint_lines(view, width))
        elif typed in ("s", "score", "scores"):
            self._screen.show(self._board.score_sheet(self._match.game))
        elif typed in ("r", "rules"):
            self._screen.show(_rules_lines(view.rules, width))
        elif typed in ("?", "help"):
            self._screen.show([_HELP, _CALL_HELP] if self._match.notes.announce else [_HELP])
        else:
            return False
        return True

    def _table_page(self, view: View) -> list[Text]:
        board = self._board
        width = self._screen.width
        height = self._screen.height
        events = view.history[self._seen :]
        trains = board.trains(view, events)
        hand = [*self._news, *hand_lines("Hand:  ", view.hand, width)]
        options = [
            Text.assemble((f"{number})", "bold"), " ", move_label(move, self._seat))
            for number, move in enumerate(view.legal_moves, 1)
        ]
        moves = flow(options, width, "Moves: ", gap="   ")
        turns = board.turns(events, height - len(trains) - len(hand) - len(moves))
        return spaced([trains, turns, hand, moves], height)

    def _note_draws(self, before: View, after: View) -> None:
        drawn = [tile(*each) for each in after.drawn[len(before.drawn) :]]
        if after.history[-1].move.kind == "penalty":
            label = "You did not call your last tile with !, so you drew "
            drawn = drawn or [Text("nothing: none is left")]
            self._penalty = flow(drawn, self._screen.width, label)
        else:
            self._drawn += drawn

    @property
    def _news(self) -> list[Text]:
        drew = flow(self._drawn, self._screen.width, "You drew ") if self._drawn else []
        return self._penalty + drew

    def _end_round(self, position: Game) -> None:
        board = self._board
        view = position.view(self._seat)
        over = self._match.game.over
        sheet = board.score_sheet(position)
        verdict = [board.match_result(self._match.game)] if over else []
        height = self._screen.height - (1 if over else 0)  # the farewell needs a line
        room = height - len(sheet) - len(verdict) - len(self._news) - 1
        hands = board.hands(position, range(view.rules.num_players))
        if len(hands) >= room:
            hands = board.hands(position, [self._seat])
        events = view.history[self._seen :] or view.history[-1:]
        ending = [board.round_result(view), *self._news, *board.turns(events, room - len(hands))]
        self._screen.page(spaced([ending, hands, sheet, verdict], height - len(verdict)))
        self._clear_news(seen=0)
        if not over:
            self._autosave()
            self._screen.ask("Press Enter for the next round: ")

    def _autosave(self) -> None:
        try:
            self._file.write(self._match.record)
        except OSError as error:
            self._screen.complain(f"cannot save {self._file.path}: {error.strerror}")

    def _farewell(self) -> None:
        path = str(self._file.path)
        if self._match.game.over:
            command = join_command(["mexitrain", "replay", path, "--review", str(self._seat)])
            self._screen.say(f"Review it: {command}")
        else:
            again = [word for name in self._match.programs for word in ("--against", name)]
            command = join_command(["mexitrain", "play", "--resume", path, *again])
            self._screen.say(f"Saved. Continue with: {command}")


def _rules_lines(rules: Rules, width: int) -> list[Text]:
    options = [Text(f"{name}={str(value).lower()}") for name, value in rules.to_dict().items()]
    return flow(options, width, "Rules: ", gap="  ")
