"""The network that a recipe names."""

from __future__ import annotations

import operator

import torch
from torch import nn

from edgeretina.errors import ModelError
from edgeretina.training.judges import Gate, Locator
from edgeretina.training.m2unet import M2UNet
from edgeretina.training.recipe import LocatorRecipe, Recipe, SegmenterRecipe
from edgeretina.training.segmenters import LightUNet, Teacher


def build_network(recipe: Recipe) -> nn.Module:
    network: nn.Module
    if not isinstance(recipe, SegmenterRecipe):
        network = Locator() if isinstance(recipe, LocatorRecipe) else Gate()
    elif recipe.network == "light":
        network = LightUNet(recipe.outputs, recipe.widths)
    else:
        network = M2UNet() if recipe.network == "m2unet" else Teacher(recipe.outputs)
    return network.to(memory_format=torch.channels_last)  # type: ignore[call-overload, no-any-return]


def inherit(network: nn.Module, source: nn.Module) -> bool:
    """Give `network` the function of `source`, which may be narrower. False if `source` is another network.

    The inherited channels go last, where the stem keeps its colour filters, and start out deaf to the new ones.
    """
    own, given = network.state_dict(), source.state_dict()
    if not all(name in given and all(map(operator.le, given[name].shape, own[name].shape)) for name in own):
        return False
    for name, tensor in own.items():
        last = tuple(slice(-length, None) for length in given[name].shape)
        tensor[last[:1]] = 0
        tensor[last] = given[name]
    return True


def load_pretrained_encoder(network: nn.Module) -> None:
    """ImageNet weights from Hugging Face, for a network with an `encoder`. Training downloads nothing else."""
    encoder = getattr(network, "encoder", None)
    if encoder is None:
        return
    import huggingface_hub
    import safetensors.torch

    try:
        path = huggingface_hub.hf_hub_download(encoder.PRETRAINED, "model.safetensors")
    except Exception as error:  # the hub's and its HTTP client's errors have no common base
        raise ModelError(f"cannot download {encoder.PRETRAINED} from Hugging Face: {error}") from error
    weights = safetensors.torch.load_file(path)
    encoder.load_state_dict({name: weights.get(name, own) for name, own in encoder.state_dict().items()})
