"""Writes a run's folder, which only grows.

The newest snapshot is the truth, and holds the settings and the metrics. The policy, settings.toml,
metrics.csv and TensorBoard's log are derived from it. A file is replaced only while it is as the
run wrote it; any other is set aside. A snapshot is deleted only if it was saved as a spare.
"""

import contextlib
import dataclasses
import math
from pathlib import Path

from mexitrain_env import InputError
from mexitrain_env.inputs.files import PathLike, user_path

from ..formats.runs import Snapshot, policy_path, policy_paths, snapshot_paths
from ..formats.text import warn
from ..formats.writing import numbered, same_file, write_atomically, write_new
from .folder import RunFolder, set_aside, settings_bytes
from .logs import Logs
from .metrics import Row, metrics_of, with_metrics
from .settings import Settings, read_config, settings_of

_HALF_WRITTEN = "." + "[0-9a-f]" * 12 + ".partial"  # what a kill leaves of `write_atomically`


class Keeper:
    """Keeps the folder of a run that goes on from `start`, or from nothing, under `settings`."""

    def __init__(self, folder: RunFolder, settings: Settings, start: Snapshot | None) -> None:
        self._folder = folder
        self._settings = settings
        self.rows: list[Row] = metrics_of(start, folder.path) if start else []
        self.logs = Logs(folder.path, self.rows)
        self.policy = policy_path(folder.path, settings.needs_onnx) if settings.exports else None
        self.best = -math.inf  # the objective that best.safetensors reached
        self._written: dict[Path, bytes] = {}  # the files that may be replaced, as they should be
        self._spares: list[str] = []  # the names of the snapshots that may be deleted, oldest first
        if start:
            self._take_over(start)

    def _take_over(self, start: Snapshot) -> None:
        for path in snapshot_paths(self._folder.path):
            if path > start.path:
                set_aside(path, "cannot be read")
        self._written[self._folder.settings] = settings_bytes(start)
        for policy in filter(start.is_source_of, policy_paths(self._folder.path)):
            self._written[policy] = policy.read_bytes()
        if settings_of(start).retention == self._settings.retention:
            self._spares = start.about.get("spares", [])

    def write_settings(self, config: PathLike | None) -> None:
        """A file that says the same is left. The run's own `config` need not say it all."""
        path, settings = self._folder.settings, self._settings
        is_config = config is not None and same_file(path, user_path(config))
        with contextlib.suppress(InputError):
            if read_config(path, settings if is_config else Settings()) == settings:
                return
        self._replace(path, settings.to_toml().encode(), "had other settings")

    def save(self, snapshot: Snapshot, is_final: bool) -> None:
        """A snapshot that ends the run is never a spare."""
        name = f"{snapshot.about['provenance']['updates']:08d}.safetensors"
        folder, keep = self._folder.snapshots, self._settings.retention.most
        spares = [spare for spare in self._spares if spare != name and (folder / spare).exists()]
        surplus = [*spares, name][:-keep] if keep else []
        self._spares = spares if is_final or not keep else [*spares, name]
        snapshot = dataclasses.replace(snapshot, about=snapshot.about | {"spares": self._spares})
        folder.mkdir(exist_ok=True)
        write_atomically(folder / name, with_metrics(snapshot, self.rows).to_bytes())
        if is_final:
            self.export(snapshot)
        elif policy_paths(self._folder.path):  # so that it never tells of other weights
            try:
                self.export(snapshot)
            except PermissionError as error:  # open on Windows; the next save tries again
                warn(f"cannot bring {error.filename} up to date just now: {error.strerror}")
        for path in [*(folder / spare for spare in surplus), *folder.glob(_HALF_WRITTEN)]:
            # It may be open on Windows, and then the next save tries again.
            with contextlib.suppress(OSError):
                path.unlink()

    def export(self, snapshot: Snapshot) -> None:
        for policy in set(policy_paths(self._folder.path)) - {self.policy}:
            set_aside(policy, "no longer has the run's weights")
        if self.policy:
            self._replace(self.policy, snapshot.policy_bytes(), "had other weights than the run's")

    def recall_best(self, first_weights: object) -> None:
        """Let best.safetensors stand to be beaten, if it is this run's and was measured alike."""
        settings, path = self._settings, self._folder.best
        with contextlib.suppress(InputError, KeyError):
            best = Snapshot.read(path)
            provenance, measured = best.about["provenance"], best.about["provenance"]["measured"]
            is_ours = provenance.get("first_weights_sha256") == first_weights
            if is_ours and settings_of(best).yardstick == settings.yardstick:
                # Earlier releases noted only the margin, over single rounds at the first table.
                plain = settings.reward, settings.episode, len(settings.rules)
                self.best = measured["margin" if plain == ("margin", "round", 1) else "objective"]
                self._written[path] = path.read_bytes()

    def save_best(self, snapshot: Snapshot, objective: float, margin: float) -> None:
        against = ", ".join(name for name, _ in self._settings.yardstick.opponents)
        measured = {"objective": objective, "margin": margin, "against": against}
        snapshot.about["provenance"]["measured"] = measured
        path, data = self._folder.best, snapshot.to_bytes()
        try:
            self._replace(path, data, "was best by another measure")
        except PermissionError:  # Windows lets nobody replace a file that another program has open
            beside = write_new(numbered(path), data)
            warn(f"cannot replace {path} just now, so a better policy is saved as {beside.name}")
        else:
            self.best = objective

    def _replace(self, path: Path, data: bytes, why_kept: str) -> None:
        found = path.read_bytes() if path.exists() else None
        if found != data:
            if path.is_symlink():  # writing would change a file that the user has put elsewhere
                set_aside(path, "is a link")
            elif found not in (None, self._written.get(path)):
                set_aside(path, why_kept)
            write_atomically(path, data)
        self._written[path] = data
