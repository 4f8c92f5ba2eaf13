"""What a bot can do wrong, and the words for it."""

from mexitrain_env import IllegalMoveError, InputError, Move, View

from ...formats.text import describe_error

NO_ANSWER = "gave no answer within"


class BotError(ChildProcessError):
    """A bot raised, played illegally, answered with rubbish, exited or ran out of time."""

    result: object = None
    """If it stopped a tournament, the `Tournament` of the games that were finished."""


class CannotStart(InputError):
    """A bot's process cannot be made ready. That is bad input, and forfeits no match."""


def legal_move(view: View, answer: Move | str) -> Move:
    try:
        return view.find_move(answer)
    except IllegalMoveError as error:
        raise BotError(describe_fault(error)) from None


def describe_fault(error: BaseException) -> str:
    """What the bot did, in words that follow its name."""
    if isinstance(error, BotError):
        return str(error)
    if isinstance(error, IllegalMoveError):
        return f"made an illegal move: {error}"
    return f"failed: {describe_error(error)}"
