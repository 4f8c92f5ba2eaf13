"""What `start_from` names, and what a new run takes from it besides weights. Needs no torch."""

from mexitrain_env import InputError
from mexitrain_env.inputs.errors import quote
from mexitrain_env.inputs.files import user_path

from ..formats.policy_file import is_our_network, networks_of, read_policy, widths_of
from ..formats.runs import Snapshot, snapshot_at, weights_path
from ..players.loading import is_built_in
from ..players.shipped import path_of
from .settings import WIDTHS, Settings


def read_parent(settings: Settings) -> Snapshot:
    """A snapshot, or else a policy as a snapshot with no critic."""
    name = settings.start_from
    parent = (not is_built_in(name) and snapshot_at(user_path(name))) or _policy_named(name)
    if not settings.start_chickenfoot:
        return parent
    second = networks_of(parent.part("policy"))[-1]
    tensors = {key: t for key, t in parent.tensors.items() if not key.startswith("policy.")}
    tensors |= {f"policy.{layer}": weight for layer, weight in second.items()}
    provenance = parent.about.get("chickenfoot", parent.about).get("provenance", {})
    return Snapshot(tensors, parent.about | {"provenance": provenance})


def _policy_named(name: str) -> Snapshot:
    path = weights_path(path_of(name, "start_from"))
    if path.suffix.lower() == ".onnx":
        raise InputError(f"start_from cannot be the ONNX policy {quote(name)}; name its run")
    file = read_policy(path)
    tensors = {f"policy.{layer}": weight for layer, weight in file.weights.items()}
    return Snapshot(
        tensors, {"provenance": {}, **file.about, "settings": {"network": file.network}}
    )


def fitted_to_parent(settings: Settings) -> Settings:
    """A new run's settings, with the widths of `start_from` and features that it can read."""
    if not settings.start_from:
        if settings.start_chickenfoot:
            raise InputError("start_chickenfoot needs start_from, the policy to go on from")
        return settings
    parent = read_parent(settings)
    if is_our_network(parent.network) and not settings.network:
        settings = settings.updated({"network": parent.network})
    if bool(parent.network) != bool(settings.network):
        theirs = f"the network {quote(parent.network)}; give it by network= or --network"
        raise InputError(
            f"start_from {quote(settings.start_from)} has "
            + (theirs if parent.network else "the stock network, and not one of your own")
        )
    widths = {}
    if not settings.network:
        widths = dict(zip(WIDTHS, widths_of(parent.part("policy")), strict=False))
    if (critic := parent.part("critic")) and not parent.critic:
        widths["critic_width"] = len(critic["first.bias"])
    return settings.starting_from(widths, parent.about["features"])
