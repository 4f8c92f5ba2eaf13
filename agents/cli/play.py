"""`mexitrain play`."""

from typing import Annotated

from typer import Argument, Option

from mexitrain_env import InputError, Rules
from mexitrain_env.inputs.errors import blame, quote
from mexitrain_env.inputs.values import check_int

from ..web.launch import play_in_browser
from . import load_rules
from .terminal.live_match import LiveMatch
from .terminal.playing import Conversation
from .terminal.saves import FOLDER, SaveFile
from .terminal.screen import Screen

_IN_A_PAGE = {
    "announce": "the page calls your last tile for you",
    "auto": "the page's menu has a setting for forced draws and passes",
    "save": "the browser keeps the match, and the page's menu downloads it",
    "resume": 'the page continues its own match; for a file, choose "Open a record" there',
}


def play(
    file: Annotated[
        str | None, Argument(metavar="FILE", help="With --resume: the saved match.")
    ] = None,
    against: Annotated[
        list[str] | None,
        Option(
            metavar="AGENT", help="An opponent; repeat it for a mixed table. Default: champion."
        ),
    ] = None,
    players: Annotated[int | None, Option(metavar="N", help="Seats, yours included.")] = None,
    rules: Annotated[str | None, Option(metavar="FILE|NAME", help="Rule file or preset.")] = None,
    rounds: Annotated[int | None, Option(metavar="N", help="Rounds, for a short match.")] = None,
    seat: Annotated[int | None, Option(metavar="N", help="Your seat. Default: 0.")] = None,
    name: Annotated[str | None, Option(help="Your name on the score sheet.")] = None,
    announce: Annotated[
        bool, Option("--announce", help="Call your last tile with ! or draw two.")
    ] = False,
    auto: Annotated[
        bool, Option("--auto", help="Make your move without asking when it is the only one.")
    ] = False,
    seed: Annotated[int | None, Option(metavar="S", help="Fixes the deals.")] = None,
    save: Annotated[
        str | None, Option(metavar="FILE", help=f"Where to save. Default: a new file in {FOLDER}.")
    ] = None,
    resume: Annotated[
        bool, Option("--resume", help="Continue FILE, or the last unfinished match.")
    ] = False,
    web: Annotated[bool, Option("--web", help="Play in the browser.")] = False,
) -> None:
    """Play a match against agents. It is saved at every move."""
    terminal_only = {"announce": announce, "auto": auto, "save": save, "resume": resume}
    for option, given in terminal_only.items():
        if web and given:
            raise InputError(f"--{option} does not go with --web: {_IN_A_PAGE[option]}")
    if resume:
        settled = {"players": players, "rules": rules, "rounds": rounds, "seat": seat}
        settled |= {"name": name, "seed": seed, "save": save if file else None}
        for option, value in settled.items():
            if value is not None:
                raise InputError(f"--{option} cannot change a saved match; leave it out")
        save_file, record = SaveFile.reopen(file or save)
        with blame(save_file.path):
            match = LiveMatch.resume(record, against or [])
            if announce and not match.notes.announce:
                raise InputError("this match began without --announce; leave it out")
    else:
        if file is not None:
            raise InputError(f"put --against, --save or --resume before {quote(file)}")
        against = against or ["champion"]
        chosen = _rules_for(rules or "standard", players, rounds, len(against))
        seats = chosen.num_players
        name = name or "you"
        seat = check_int("--seat", seat or 0, 0, seats - 1)
        if len(against) >= seats:
            raise InputError(f"{len(against)} opponents and you do not fit {seats} seats")
        if web:
            return play_in_browser(FOLDER, chosen, against, name, seat, seed)
        match = LiveMatch.begin(chosen, against, name, seat, announce, seed)
        save_file = SaveFile.new(save, match.record)
    Conversation(match, save_file, Screen(), auto).run()


def _rules_for(source: str, players: int | None, rounds: int | None, opponents: int) -> Rules:
    """Several opponents, named one by one, set the size of the table, unless the rules do."""
    if players is None and opponents > 1 and not _sets_the_size(source):
        players = opponents + 1
    return load_rules(source, players, rounds)


def _sets_the_size(source: str) -> bool:
    try:
        return Rules.load(source).num_players != Rules().num_players
    except InputError:  # its hands may only fit a smaller table; any other fault will show again
        return False
