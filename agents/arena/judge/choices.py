"""Sorts the decisions where a bot differs from the champion: by kind of choice, and by stage."""

from .pricing import Decision

_BY_TRAIN = {  # whether the bot's tile, and the champion's, goes on its own train
    (True, True): "which tile on its own train",
    (True, False): "its own train, not another",
    (False, True): "another train, not its own",
    (False, False): "which play on other trains",
}
_PLAYS_DOUBLE, _KEEPS_DOUBLE, _DECLINES = "playing a double", "keeping a double", "whether to play"

KINDS = (*_BY_TRAIN.values(), _PLAYS_DOUBLE, _KEEPS_DOUBLE, _DECLINES)
STAGES = ("opening", "middle", "ending")


def kind_of(decision: Decision) -> str:
    """The first of these that parts the two moves: a draw or pass, a double, the train."""
    game, played, usual = decision
    if not (played.tile and usual.tile):
        return _DECLINES
    if played.tile.is_double != usual.tile.is_double:
        return _PLAYS_DOUBLE if played.tile.is_double else _KEEPS_DOUBLE
    return _BY_TRAIN[played.train == game.seat, usual.train == game.seat]


def stage_of(decision: Decision) -> str:
    """By the smallest hand: over two thirds of a dealt hand, over one third, or the rest."""
    view = decision.game.view(decision.game.seat)
    smallest, dealt = min(view.hand_sizes), view.rules.hand_size
    return STAGES[(3 * smallest <= 2 * dealt) + (3 * smallest <= dealt)]
