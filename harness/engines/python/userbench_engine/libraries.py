"""Models of torchvision, timm and transformers, with random weights and inputs that suit them."""

import collections
import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.errors import Unsupported, UsageError
from userbench_engine.recipe import SEED, Recipe

IMAGE_SIZE = 224
SEQUENCE_LENGTH = 128

# Its parameters are the sizes that -b and --dim can set.
Factory = Callable[..., Recipe]


def with_images(build: Callable[[], Any], shape_of: Callable[[Any], tuple[int, ...]]) -> Factory:
    def make(batch_size: int = 1, image: int | None = None) -> Recipe:
        model = build()
        channels, height, width = shape_of(model)
        torch.manual_seed(SEED + 1)
        return Recipe(model, torch.randn(batch_size, channels, image or height, image or width))

    return make


def from_torchvision(name: str) -> Factory | None:
    import torchvision

    if name.lower() not in torchvision.models.list_models(module=torchvision.models):
        return None
    return with_images(
        lambda: torchvision.models.get_model(name), lambda _: (3, IMAGE_SIZE, IMAGE_SIZE)
    )


def from_timm(name: str) -> Factory | None:
    import timm

    if not timm.is_model(name):
        return None
    return with_images(
        lambda: timm.create_model(name, pretrained=False),
        lambda model: timm.data.resolve_model_data_config(model)["input_size"],
    )


def from_transformers(name: str, generates: bool = False) -> Factory | None:
    """`name` is a model type, a class, or a folder or Hub repository with a config."""
    import transformers

    build = (transformers.AutoModelForCausalLM if generates else transformers.AutoModel).from_config
    if name in transformers.CONFIG_MAPPING:
        config = transformers.AutoConfig.for_model(name)
    elif "/" in name or Path(name).is_dir():
        config = transformers.AutoConfig.from_pretrained(name)
    elif hasattr(getattr(transformers, name, None), "config_class"):
        build = getattr(transformers, name)
        config = build.config_class()
    else:
        return None
    if getattr(config, "quantization_config", None):
        raise UsageError(
            f"{name} is quantized, and its config alone makes a model that is not; load it with "
            "from_pretrained in a function of your own"
        )
    config.use_cache = False
    if hasattr(config, "num_channels") and not hasattr(config, "vocab_size"):
        size = getattr(config, "image_size", IMAGE_SIZE)
        return with_images(lambda: build(config), lambda _: (config.num_channels, size, size))
    length = min(SEQUENCE_LENGTH, getattr(config, "max_position_embeddings", SEQUENCE_LENGTH))

    def make(batch_size: int = 1, seq: int = length) -> Recipe:
        model = build(config)
        torch.manual_seed(SEED + 1)
        ids = torch.randint(config.vocab_size, (batch_size, seq))
        if config.is_encoder_decoder:
            return Recipe(model, {"input_ids": ids, "decoder_input_ids": ids})
        return Recipe(model, ids)

    return make


LIBRARIES = {"torchvision": from_torchvision, "timm": from_timm, "transformers": from_transformers}


def find_in_libraries(name: str, library: str, generates: bool) -> Factory:
    """With no `library`, this takes the first installed one that has the model."""
    if generates and library in ("", "transformers") and (found := from_transformers(name, True)):
        return found
    searched = [library] if library else [key for key in LIBRARIES if importlib.util.find_spec(key)]
    for key in searched:
        if factory := LIBRARIES[key](name):
            return factory
    places = ", ".join(searched) or "any library"
    raise UsageError(f"no model '{name}' in {places}; for your own, write FILE.py:NAME")


def llama_options(sizes: Message) -> Message:
    options = {
        "intermediate_size": sizes["hidden"],
        "num_key_value_heads": sizes["kv_heads"],
        "tie_word_embeddings": sizes["head"] == "tied",
        "rms_norm_eps": sizes["norm_eps"],
        "rope_theta": sizes["rope_theta"],
    }
    if sizes["rope_factor"] != 1:
        options["rope_scaling"] = {
            "rope_type": "llama3",
            "factor": sizes["rope_factor"],
            "low_freq_factor": sizes["rope_low"],
            "high_freq_factor": sizes["rope_high"],
            "original_max_position_embeddings": sizes["rope_positions"],
        }
    return options


def language_model(architecture: str, sizes: Message) -> Any:
    import transformers

    hidden = {"bert": "intermediate_size", "distilbert": "hidden_dim", "gpt2": "n_inner"}
    own = (
        llama_options(sizes) if architecture == "llama" else {hidden[architecture]: sizes["hidden"]}
    )
    config = transformers.AutoConfig.for_model(
        architecture,
        num_hidden_layers=sizes["layers"],
        hidden_size=sizes["width"],
        num_attention_heads=sizes["heads"],
        vocab_size=sizes["vocabulary"],
        max_position_embeddings=sizes["positions"],
        use_cache=False,
        **own,
    )
    if architecture in ("gpt2", "llama"):
        return transformers.AutoModelForCausalLM.from_config(config)
    return transformers.AutoModelForMaskedLM.from_config(config)


def vision_transformer(sizes: Message, image: list[int]) -> Any:
    import timm

    return timm.models.VisionTransformer(
        img_size=tuple(image[2:]),
        patch_size=sizes["patch"],
        num_classes=sizes["classes"],
        embed_dim=sizes["width"],
        depth=sizes["layers"],
        num_heads=sizes["heads"],
        mlp_ratio=sizes["hidden"] / sizes["width"],
    )


def residual_network(sizes: Message) -> Any:
    """torchvision's ResNet, whose own constructor has only one width and four stages."""
    from torchvision.models import resnet

    block = resnet.BasicBlock if sizes["block"] == "basic" else resnet.Bottleneck
    shape = {"groups": sizes["groups"], "width_per_group": sizes["width_per_group"]}
    width, stages = sizes["width"], sizes["layers"]
    if width == 64 and len(stages) == 4:
        return resnet.ResNet(block, stages, num_classes=sizes["classes"], **shape)
    usual = resnet.ResNet(block, [1] * 4, **shape)
    usual.inplanes = width
    layers = collections.OrderedDict(
        conv1=torch.nn.Conv2d(3, width, 7, 2, 3, bias=False),
        bn1=torch.nn.BatchNorm2d(width),
        relu=usual.relu,
        maxpool=usual.maxpool,
    )
    for index, blocks in enumerate(stages):
        stride = 2 if index > 0 else 1
        layers[f"layer{index + 1}"] = usual._make_layer(block, width << index, blocks, stride)
    head = torch.nn.Linear(usual.inplanes, sizes["classes"])
    layers.update(avgpool=usual.avgpool, flatten=torch.nn.Flatten(), fc=head)
    return torch.nn.Sequential(layers)


def python_version_of(name: str, definition: Message) -> Any:
    """Returns the Python model that a built-in one is the native form of."""
    architecture, parameters = definition["architecture"], definition["parameters"]
    if architecture in ("bert", "distilbert", "gpt2", "llama"):
        return language_model(architecture, parameters)
    if architecture == "vit":
        return vision_transformer(parameters, definition["inputs"][0]["shape"])
    if architecture == "resnet":
        return residual_network(parameters)
    if factory := from_torchvision(name):
        return factory().model
    raise Unsupported(f"{name} has no Python version")
