"""The channels of a pretrained network, and putting them in a recipe."""

import os
from dataclasses import replace

from akic.channels._deep import Dinov2, NetworkLayer
from akic.channels.recipe import Channel, Recipe
from akic.encoding import Covariance, Fisher, Mean
from akic.io.files import PathLike
from akic.networks import open_network
from akic.networks.sources import pinned_architecture


def _embedding(base: NetworkLayer) -> Channel:
    layer = replace(base, layer="embedding")
    return Channel(
        "embedding", layer, encoder=Mean(), distance="cosine", dimensions=0, located=False
    )


def _pooled(base: NetworkLayer, layer: str, dimensions: int) -> Channel:
    return Channel(
        layer,
        replace(base, layer=layer),
        encoder=Covariance(),
        distance="sqeuclidean",
        dimensions=dimensions,
        located=False,
    )


def _mobilenet(source: str) -> list[Channel]:
    """The embedding and the last map are upright only, for the sake of photographs."""
    upright = NetworkLayer(source, side=288)
    both = replace(upright, turned=160)
    return [
        *(_pooled(both, layer, 112) for layer in ("wide11", "block12", "wide13", "block15")),
        _pooled(upright, "patches", 128),
        _embedding(upright),
    ]


def _dinov2(source: str, blocks: int = 12) -> list[Channel]:
    base = NetworkLayer(source, side=196)
    middle = {max(1, blocks * part // 12): size for part, size in ((7, 128), (9, 160), (10, 128))}
    # The last layer's tokens cluster by object, which a Fisher vector makes use of.
    last, fisher = replace(base, layer="patches"), Fisher(64, per_component=False)
    return [
        *(_pooled(base, f"block{number}", size) for number, size in middle.items()),
        _pooled(base, "patches", 192),
        Channel("patches-fisher", last, encoder=fisher, dimensions=128, located=False),
        _embedding(base),
    ]


def _network_channels(source: str) -> list[Channel]:
    if architecture := pinned_architecture(source):  # Naming a preset must not download it.
        return _mobilenet(source) if architecture == "mobilenetv3" else _dinov2(source)
    network = open_network(source)
    if network.architecture == "mobilenetv3":
        return _mobilenet(source)
    if network.architecture == "dinov2":
        return _dinov2(source, sum(layer.startswith("block") for layer in network.layers))
    upright = NetworkLayer(source)
    both = upright if network.size else replace(upright, turned=160)
    maps = [layer for layer in network.layers if layer != "embedding"][-3:]
    vectors = [_embedding(upright)] if "embedding" in network.layers else []
    return [*(_pooled(both, layer, 128) for layer in maps), *vectors]


def with_network(recipe: Recipe, network: PathLike | None) -> Recipe:
    """Return the recipe with this network's channels, in place of those of any other."""
    if network is None:
        return recipe
    kept = [c for c in recipe.channels if not isinstance(c.descriptor, NetworkLayer | Dinov2)]
    taken = replace(recipe, channels=tuple(kept)).names
    added = [
        replace(channel, name=f"network-{channel.name}") if channel.name in taken else channel
        for channel in _network_channels(os.fspath(network))
    ]
    return replace(recipe, channels=(*added, *kept))
