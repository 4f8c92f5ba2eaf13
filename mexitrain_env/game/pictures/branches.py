"""The shape of a train: a run of tiles, which a chickenfoot splits into further runs.

Lengths are in units of half a tile.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from ...engine.round_rules import CHICKENFOOT_TOES
from ..moves import Move

GAP = 0.08  # between tiles
FOLD = 1.5  # the chip that stands for the tiles left out
FORK = 0.6  # between a chickenfoot and its toes
BADGE = 1.2  # the number at an open end
LANE = 1.2  # the height of a run
_CROSSWISE_LANE = 2.2


def length_of(play: Move) -> float:
    return (1 if play.inner == play.outer else 2) + GAP


@dataclass
class Branch:
    end: int
    plays: list[Move] = field(default_factory=list)
    toes: list["Branch"] = field(default_factory=list)

    def walk(self) -> Iterator["Branch"]:
        yield self
        for toe in self.toes:
            yield from toe.walk()

    def shown(self, most: int) -> list[Move]:
        """The newest `most` plays, or all if folding the others would save no room."""
        return self.plays if sum(map(length_of, self.plays[:-most])) <= FOLD else self.plays[-most:]

    def length(self, most: int) -> float:
        shown = self.shown(most)
        own = sum(map(length_of, shown)) + FOLD * (len(shown) < len(self.plays))
        return own + max((FORK + toe.length(most) for toe in self.toes), default=BADGE)

    def most_that_fit(self, room: float) -> int:
        """How many plays of each run to show within `room`; at least the newest."""
        longest = max(len(branch.plays) for branch in self.walk())
        return next((most for most in range(longest, 1, -1) if self.length(most) <= room), 1)

    def height(self) -> float:
        crosswise = any(play.inner == play.outer for play in self.plays)
        return max(_CROSSWISE_LANE if crosswise else LANE, sum(toe.height() for toe in self.toes))


def grow(start: int, plays: Sequence[Move], forks: bool, open_double: int | None) -> Branch:
    """The train that `plays` built. If `forks`, each double is a chickenfoot."""
    root = Branch(start)
    for play in plays:
        # A bare toe comes first. In a position, whose tiles may lie turned, none may fit.
        tips = (branch for branch in root.walk() if not branch.toes)
        tip = min(tips, key=lambda branch: (branch.end != play.inner, len(branch.plays)))
        tip.plays.append(play)
        tip.end = tip.end if play.outer is None else play.outer
        if forks and play.inner == play.outer:
            tip.toes = [Branch(tip.end) for _ in range(CHICKENFOOT_TOES)]
    for branch in root.walk():
        if branch.end != open_double:  # a dead double keeps its own end, but waits for no toes
            laid = [toe for toe in branch.toes if toe.plays]
            branch.toes = branch.toes[: len(laid) + 1] if laid else []
    return root
