"""Plays an exported opponent with wasmtime alone, as a host in any language would.

mexitrain export master --format js --out opponent
python examples/wasm_host.py opponent/medium.bin position.json
"""

import json
import re
import struct
import sys
from pathlib import Path
from typing import Any

import wasmtime

FORMATS = {"int8": "b", "int16": "h", "int32": "i"}


class Host:
    """It trusts its positions: a real host checks that each number, seat and train exists."""

    def __init__(self, weights: Path) -> None:
        tables = weights.with_name("tables.js").read_text("utf-8")
        lines = re.findall(r"export const (\w+) = (.*);", tables)
        self.tables = {name: json.loads(value) for name, value in lines}
        self.store = wasmtime.Store()
        module = wasmtime.Module.from_file(self.store.engine, weights.with_name("engine.wasm"))
        self.exports: Any = wasmtime.Instance(self.store, module, []).exports(self.store)
        self.memory = self.exports["memory"]
        self.free = self.memory.data_len(self.store)  # all below is the engine's

        agent = weights.read_bytes()
        version, length = map(int, struct.unpack_from("<2f", agent))
        search = agent[4 * length :]  # empty for a policy
        with_champion = search[:4] == struct.pack("<f", 1)
        play_outs = weights.with_name("champion.bin").read_bytes() if with_champion else agent
        self.score = self.exports[f"score_v{version}"]
        self.choose = self.exports[f"choose_v{struct.unpack_from('<f', play_outs)[0]:.0f}"]
        self.agent, self.play_outs, self.search = map(self.put_list, (agent, play_outs, search))
        self.searches, self.start = bool(search), self.free

    def act(self, position: dict[str, Any], seed: int = 0) -> str:
        self.free = self.start
        game, most = self.lay_out(position), self.tables["MAX_MOVES"]
        moves, logits = self.put(bytes(2 * most)), self.put(bytes(4 * most))
        count = self.score(self.store, game, *self.agent, moves, logits)
        if self.searches:
            place = self.choose(self.store, game, logits, *self.play_outs, *self.search, seed)
        else:
            place = max(range(count), key=self.get(logits, f"{count}f").__getitem__)
        return self.move_text(self.get(moves, f"{count}h")[place])

    def lay_out(self, position: dict[str, Any]) -> int:
        """Build the position's game in memory, and return its address."""
        record, unstated = bytearray(self.tables["GAME_BYTES"]), self.tables["UNSTATED"]
        rules = self.rules_of(position)
        table = {f"rules.{name}": [value] for name, value in rules.items()} | {
            "seat": [position["seat"]],
            "engine": [position["engine"]],
            "markers": [sum(1 << seat for seat in position.get("markers", []))],
            "hand_sizes": position["hand_sizes"],
            **{name: [unstated] for name in ("had_turn", "has_drawn", "phase")},
        }
        for name, values in table.items():
            offset, kind, _ = self.tables["GAME_FIELDS"][f"table.{name}"]
            struct.pack_into(f"<{len(values)}{FORMATS[kind]}", record, offset, *values)
        hand = [self.move_code(f"{tile}@0") for tile in position["hand"]]
        trains = position["trains"].items()
        plays = [self.move_code(f"{tile}@{train}") for train, tiles in trains for tile in tiles]
        game, fault = self.put(record), self.put(bytes(4 * self.tables["FAULT_SIZE"]))
        if self.exports["lay_out"](
            self.store,
            game,
            *self.put_list(hand),
            *self.put_list(plays),
            position["engine"],  # where the Mexican train starts
            *self.put_list([unstated]),  # the open doubles
            *self.put_list([]),  # the legal moves
            fault,
        ):
            kind, *numbers = self.get(fault, "4i")
            raise ValueError(self.explain(kind, numbers))
        return game

    def rules_of(self, position: dict[str, Any]) -> dict[str, int]:
        """Every option, as the number that the engine takes."""
        given, rules = {"num_players": len(position["hand_sizes"])} | position.get("rules", {}), {}
        for option in self.tables["RULE_OPTIONS"]:
            value = given.get(option["name"], option["default"])
            rules[option["name"]] = option["choices"].index(value) if "choices" in option else value
        highest = rules["highest_double"]
        if rules["hand_size"] is None:
            rules["hand_size"] = self.tables["USUAL_HANDS"][str(highest)][rules["num_players"]]
        if rules["rounds"] is None:
            rules["rounds"] = highest + 1
        return rules

    def put(self, data: bytes | bytearray) -> int:
        address = self.free
        self.free += len(data) // 16 * 16 + 16
        while self.memory.data_len(self.store) < self.free:
            self.memory.grow(self.store, 1)
        self.memory.write(self.store, bytearray(data), address)
        return address

    def put_list(self, items: list[int] | bytes) -> tuple[int, int]:
        """The address and the count of some i32, or of the f32 in some bytes."""
        data = items if isinstance(items, bytes) else struct.pack(f"<{len(items)}i", *items)
        return self.put(data), len(data) // 4

    def get(self, address: int, form: str) -> tuple[Any, ...]:
        data = self.memory.read(self.store, address, address + struct.calcsize(form))
        return struct.unpack(f"<{form}", data)

    def move_code(self, play: str) -> int:
        inner, outer, train = re.split("[-@]", play.replace("M", str(self.tables["MEXICAN"])))
        return int(train) << 10 | int(inner) << 5 | int(outer)

    def move_text(self, code: int) -> str:
        train = "M" if code >> 10 == self.tables["MEXICAN"] else code >> 10
        words = {self.tables["DRAW"]: "draw", self.tables["PASS"]: "pass"}
        return words.get(code, f"{code >> 5 & 31}-{code & 31}@{train}")

    def explain(self, kind: int, numbers: list[int]) -> str:
        def show(place: re.Match[str]) -> str:
            number = numbers[int(place[1])]
            if place[2] == "train":
                is_mexican = number == self.tables["MEXICAN"]
                return "the Mexican train" if is_mexican else f"seat {number}'s train"
            if place[2] == "tile":
                return "{}-{}".format(*sorted([number >> 5 & 31, number & 31], reverse=True))
            return self.move_text(number) if place[2] == "move" else str(number)

        return re.sub(r"\{(\d):?(\w*)\}", show, self.tables["MESSAGES"][kind])


if __name__ == "__main__":
    print(Host(Path(sys.argv[1])).act(json.loads(Path(sys.argv[2]).read_text("utf-8-sig"))))
