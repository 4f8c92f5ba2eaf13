"""A bot of your own. Measure it with: mexitrain evaluate examples/my_bot.py:MyBot"""

from mexitrain_env import Move, View


class MyBot:
    """Keeps its best train for itself, and sheds the other tiles first, heaviest first."""

    def act(self, view: View) -> Move:
        plays = [move for move in view.legal_moves if move.tile]
        if len(plays) < 2:
            return view.legal_moves[0]
        train = view.best_train()
        kept = {move.tile for move in train}
        spares = [move for move in plays if move.tile not in kept and move.train != view.seat]
        if train and train[0] in plays and (view.seat in view.markers or not spares):
            return train[0]
        return max(spares or plays, key=lambda move: move.tile.pips)
