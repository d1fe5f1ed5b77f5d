"""Finds a Python model by name, with inputs for it. Nothing is downloaded but a model's config."""

import importlib
import importlib.util
import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

IMAGE = (3, 224, 224)
SEQUENCE_LENGTH = 128


@dataclass
class Found:
    model: Callable[..., Any]
    # From a batch size to the model's arguments, if they are known.
    make_inputs: Callable[[int], list[torch.Tensor]] | None = None


def images(shape: tuple[int, ...]) -> Callable[[int], list[torch.Tensor]]:
    return lambda batch: [torch.randn(batch, *shape)]


def from_torchvision(name: str) -> Found | None:
    import torchvision

    if name.lower() not in torchvision.models.list_models(module=torchvision.models):
        return None
    return Found(torchvision.models.get_model(name), images(IMAGE))


def from_timm(name: str) -> Found | None:
    import timm

    if not timm.is_model(name):
        return None
    model = timm.create_model(name, pretrained=False)
    return Found(model, images(timm.data.resolve_model_data_config(model)["input_size"]))


def from_transformers(name: str) -> Found | None:
    """`name` is a model type, a class, or a folder or Hub repository with a config."""
    import transformers

    build = transformers.AutoModel.from_config
    if name in transformers.CONFIG_MAPPING:
        config = transformers.AutoConfig.for_model(name)
    elif "/" in name or Path(name).is_dir():
        config = transformers.AutoConfig.from_pretrained(name)
    elif hasattr(getattr(transformers, name, None), "config_class"):
        build = getattr(transformers, name)
        config = build.config_class()
    else:
        return None
    config.use_cache = False
    model = build(config)
    if model.main_input_name == "pixel_values":
        size = getattr(config, "image_size", IMAGE[1])
        return Found(model, images((config.num_channels, size, size)))
    length = min(SEQUENCE_LENGTH, getattr(config, "max_position_embeddings", SEQUENCE_LENGTH))
    return Found(model, lambda batch: [torch.randint(config.vocab_size, (batch, length))])


LIBRARIES = {"torchvision": from_torchvision, "timm": from_timm, "transformers": from_transformers}


def from_callable(place: str, name: str) -> Found:
    """The callable returns a model, or a model and example inputs whose first size is the batch."""
    is_file = place.endswith(".py")
    sys.path.insert(0, str(Path(place).parent if is_file else Path.cwd()))
    names = runpy.run_path(place) if is_file else vars(importlib.import_module(place))
    if name not in names:
        raise LookupError(f"{place} defines no '{name}'")
    made = names[name]()
    if not isinstance(made, tuple):
        return Found(made)
    model, examples = made
    examples = [examples] if isinstance(examples, torch.Tensor) else examples
    return Found(model, lambda batch: [x[torch.arange(batch) % len(x)] for x in examples])


def find_model(source: str) -> Found:
    place, colon, name = source.rpartition(":")
    if colon and place not in LIBRARIES:
        return from_callable(place, name)
    installed = [library for library in LIBRARIES if importlib.util.find_spec(library)]
    searched = [place] if colon else installed
    for library in searched:
        if found := LIBRARIES[library](name):
            return found
    places = ", ".join(searched) or "any library"
    raise LookupError(f"no model '{name}' in {places}; for your own, write module:callable")


def language_model(architecture: str, sizes: dict[str, Any]) -> Found:
    import transformers

    hidden = {"bert": "intermediate_size", "distilbert": "hidden_dim", "gpt2": "n_inner"}
    config = transformers.AutoConfig.for_model(
        architecture,
        num_hidden_layers=sizes["layers"],
        hidden_size=sizes["width"],
        num_attention_heads=sizes["heads"],
        vocab_size=sizes["vocabulary"],
        max_position_embeddings=sizes["positions"],
        use_cache=False,
        **{hidden[architecture]: sizes["hidden"]},
    )
    if architecture == "gpt2":
        return Found(transformers.AutoModelForCausalLM.from_config(config))
    return Found(transformers.AutoModelForMaskedLM.from_config(config))


def vision_transformer(sizes: dict[str, Any], image: list[int]) -> Found:
    import timm

    return Found(
        timm.models.VisionTransformer(
            img_size=tuple(image[2:]),
            patch_size=sizes["patch"],
            num_classes=sizes["classes"],
            embed_dim=sizes["width"],
            depth=sizes["layers"],
            num_heads=sizes["heads"],
            mlp_ratio=sizes["hidden"] / sizes["width"],
        )
    )


def twin_of(name: str, definition: dict[str, Any]) -> Found:
    """The Python model that a built-in one is the native form of."""
    architecture, parameters = definition["architecture"], definition["parameters"]
    if architecture in ("bert", "distilbert", "gpt2"):
        return language_model(architecture, parameters)
    if architecture == "vit":
        return vision_transformer(parameters, definition["inputs"][0]["shape"])
    if architecture != "resnet" and (found := from_torchvision(name)):
        return found
    if architecture != "resnet" or parameters["width"] != 64 or len(parameters["layers"]) != 4:
        raise NotImplementedError(f"{name} has no twin in Python")
    from torchvision.models import resnet

    return Found(
        resnet.ResNet(
            resnet.BasicBlock if parameters["block"] == "basic" else resnet.Bottleneck,
            parameters["layers"],
            num_classes=parameters["classes"],
            groups=parameters["groups"],
            width_per_group=parameters["width_per_group"],
        )
    )
