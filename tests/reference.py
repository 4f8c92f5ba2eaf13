"""The rules of docs/rules.md again, slow and plain, to test the engine against.

It shares no code with the package. Tiles are (high, low) pairs and moves are their notation.
"""

from dataclasses import dataclass


def tile_of(a, b):
    return max(a, b), min(a, b)


def parse_tile(text):
    return tile_of(*map(int, text.split("-")))


def score(rules, tile):
    return rules.double_blank if tile == (0, 0) else sum(tile)


def winners(round_scores):
    def rank(scores):
        return sum(scores), -scores.count(0), min((s for s in scores if s), default=0)

    ranks = [rank(scores) for scores in zip(*round_scores, strict=True)]
    return [seat for seat, own in enumerate(ranks) if own == min(ranks)]


@dataclass
class OpenDouble:
    train: int | str
    number: int
    toes: int = 0


class Round:
    def __init__(self, rules, deal, index, starter):
        self.rules = rules
        self.seats = range(rules.num_players)
        self.hands = [{*map(parse_tile, hand)} for hand in deal["hands"]]
        self.boneyard = [*map(parse_tile, deal["boneyard"])]
        self.drawn = [[] for _ in self.seats]
        self.engine = rules.highest_double - index
        self.engine_draws = 0
        self.first_seat = starter if rules.engine == "set_aside" else self.find_engine(starter)
        self.table = {(self.engine, self.engine)}
        trains = [*self.seats] + ["M"] * (rules.mexican_train != "none")
        self.ends = {train: [self.engine] for train in trains}
        self.markers = set()
        self.doubles = []
        self.had_turn = set()
        self.over = False
        self.started = set()
        self.begin_turn(self.first_seat)

    def find_engine(self, starter):
        def candidates():
            doubles = [high for hand in self.hands for high, low in hand if high == low]
            return [n for n in doubles if n == self.engine or self.rules.engine == "highest"]

        while not candidates():
            self.draw((starter + self.engine_draws) % len(self.seats))
            self.engine_draws += 1
        self.engine = max(candidates())
        engine = (self.engine, self.engine)
        holder = next(seat for seat in self.seats if engine in self.hands[seat])
        self.hands[holder].remove(engine)
        return holder

    def draw(self, seat):
        self.drawn[seat].append(self.boneyard.pop(0))
        self.hands[seat].add(self.drawn[seat][-1])

    def begin_turn(self, seat):
        self.seat = seat
        self.first_turn = seat not in self.had_turn
        self.whole_train = self.first_turn and self.rules.first_turn == "whole_train"
        self.began_bound = bool(self.doubles) and not self.whole_train
        self.owes = True
        self.has_drawn = False
        self.after_double = None  # the (train, number) that made it owe an extra tile

    def end_turn(self):
        self.had_turn.add(self.seat)
        if self.had_turn == {*self.seats} and not all(self.hands):
            self.over = True
        self.begin_turn((self.seat + 1) % len(self.seats))

    def double_on(self, train):
        return next((double for double in self.doubles if double.train == train), None)

    def playable_trains(self):
        if self.whole_train:
            return [self.seat]
        if self.after_double is None and self.doubles:
            return [self.doubles[0].train]
        if self.after_double and self.rules.doubles in ("cover", "chickenfoot"):
            train, _ = self.after_double
            if self.double_on(train):
                return [train]
        unstarted = self.seat not in self.started and self.boneyard
        own_only = {"own_train": self.first_turn, "until_started": unstarted}
        if own_only.get(self.rules.first_turn):
            eligible = [self.seat]
        else:
            eligible = [t for t in self.ends if t in (self.seat, "M") or t in self.markers]
        younger = [double.train for double in self.doubles[1:]]
        return [train for train in eligible if train not in younger]

    def plays(self):
        for train in self.playable_trains():
            double = self.double_on(train)
            for end in {double.number} if double else set(self.ends[train]):
                for tile in self.hands[self.seat]:
                    if end in tile:
                        yield end, sum(tile) - end, train

    def legal_moves(self):
        if self.over:
            return []
        plays = list(self.plays())
        moves = [f"{inner}-{outer}@{train}" for inner, outer, train in plays]
        may_draw = bool(self.boneyard) and (not self.has_drawn or not self.hands[self.seat])
        may_decline = (
            self.rules.mexican_train == "optional"
            and all(train == "M" for _, _, train in plays)
            and not self.double_on("M")
        )
        if not self.owes:
            moves.append("pass")
        elif not plays:
            moves.append("draw" if may_draw else "pass")
        elif may_decline and may_draw:
            moves.append("draw")
        elif may_decline and self.has_drawn:
            moves.append("pass")
        return sorted(moves)

    def play(self, move):
        assert move in self.legal_moves()
        if move == "draw":
            self.draw(self.seat)
            self.has_drawn = True
        elif move == "pass":
            if self.owes and (self.rules.mark_on_failed_cover or not self.began_bound):
                self.markers.add(self.seat)
            self.end_turn()
        else:
            tile, train = move.split("@")
            self.lay(*map(int, tile.split("-")), train if train == "M" else int(train))
        self.over = self.over or self.blocked()

    def lay(self, inner, outer, train):
        hand = self.hands[self.seat]
        hand.remove(tile_of(inner, outer))
        self.table.add(tile_of(inner, outer))
        self.started.add(train)
        if train == self.seat or self.rules.marker_off == "any_play":
            self.markers.discard(self.seat)

        covered = self.double_on(train)
        if covered:
            covered.toes += 1
        if not covered or covered.toes == (3 if self.rules.doubles == "chickenfoot" else 1):
            self.ends[train].remove(inner)
            self.doubles = [double for double in self.doubles if double is not covered]
        self.ends[train].append(outer)
        if inner == outer and self.rules.doubles != "no_cover":
            self.doubles.append(OpenDouble(train, inner))
        self.doubles = [double for double in self.doubles if not self.dead(double.number)]

        must_draw = inner == outer and not self.rules.go_out_on_double and self.boneyard
        self.has_drawn = self.has_drawn and self.rules.draws == "each_turn"
        if not hand and not must_draw and self.first_turn and self.rules.finish_first_lap:
            self.end_turn()
        elif not hand and not must_draw:
            self.over = True
        elif inner == outer:
            self.owes, self.after_double = True, (train, inner)
        elif self.whole_train:
            self.owes = False
        else:
            self.end_turn()

    def dead(self, number):
        numbers = range(self.rules.highest_double + 1)
        return all(tile_of(number, other) in self.table for other in numbers)

    def blocked(self):
        ends = {end for ends in self.ends.values() for end in ends}
        return not self.boneyard and not any(ends & {*tile} for h in self.hands for tile in h)

    def penalize(self, seat):
        for _ in self.boneyard[:2]:
            self.draw(seat)
        self.over = self.blocked()

    def scores(self):
        return [sum(score(self.rules, tile) for tile in hand) for hand in self.hands]
