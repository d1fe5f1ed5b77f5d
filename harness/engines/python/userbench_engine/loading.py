"""Makes the recipe of a case, with its inputs at the sizes that the case asks for."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from userbench_engine import Message
from userbench_engine.arguments import batch_size_of, load_as_data, make_arguments, resized
from userbench_engine.device import Gpu
from userbench_engine.errors import UsageError
from userbench_engine.feeds import loader_batch_size
from userbench_engine.importing import find_member, import_place
from userbench_engine.libraries import LIBRARIES, find_in_libraries, python_version_of
from userbench_engine.model_files import ModelFile, open_package, open_script
from userbench_engine.onnx_sessions import open_onnx
from userbench_engine.precisions import DTYPES
from userbench_engine.recipe import SEED, Maker, Recipe, seed_everything
from userbench_engine.safetensors_files import load_safetensors, shards_in
from userbench_engine.variants import own_dtype

CANNOT_RESIZE = "-b cannot resize these inputs; give the callable a 'batch_size' argument"


@dataclass
class Loaded:
    recipe: Recipe
    maker: Maker
    # The package of the user's own code, if the model is in one.
    package: str | None
    file: ModelFile | None = None
    gpu: Gpu | None = None


def find_maker(definition: Message, name: str, generates: bool) -> tuple[Maker, str | None]:
    """Also returns the package of the user's own code, if the model is in one."""
    if "source" not in definition:
        return Maker(name, lambda: python_version_of(name, definition)), None
    place, _, member = definition["source"].rpartition(":")
    if not place or place in LIBRARIES:
        return Maker(member, find_in_libraries(member, place, generates)), None
    module = import_place(place)
    found = find_member(module, place, member)
    is_made = isinstance(found, torch.nn.Module) or not callable(found)
    maker = Maker(member, (lambda: found) if is_made else found)
    return maker, module.__name__.partition(".")[0]


def require_same_kinds(saved: dict[str, Any], weights: dict[str, Any], file: str) -> None:
    """PyTorch would convert quantized values without their scales, and pass over further layers."""

    def is_plain_float(value: Any) -> bool:
        return isinstance(value, torch.Tensor) and value.dtype in DTYPES.values()

    def in_any_layer(name: str) -> str:
        return re.sub(r"\.\d+", ".0", str(name))

    layers = set(map(in_any_layer, weights))
    for name, value in saved.items():
        if (
            is_plain_float(weights.get(name))
            and isinstance(value, torch.Tensor)
            and not is_plain_float(value)
        ):
            raise UsageError(
                f"{file} is quantized, as '{name}' is {value.dtype}; give its unquantized weights, "
                "or load it in a function of your own"
            )
        if name not in weights and in_any_layer(name) in layers:
            raise UsageError(f"{file} has '{name}', so the model has too few layers for it")


def fill_weights(module: torch.nn.Module, saved: dict[str, Any]) -> list[str]:
    """Returns the names of the weights that were not among those."""
    weights = module.state_dict(keep_vars=True)
    missing = module.load_state_dict(saved, strict=False).missing_keys
    # A weight that two layers share may be saved under either of its names.
    loaded = {id(weight) for name, weight in weights.items() if name not in missing}
    return [name for name in missing if id(weights[name]) not in loaded]


def renamed_by_transformers(model: Any, folder: str) -> dict[str, Any]:
    """It saves some models' weights under other names and shapes than it runs them with."""
    twin, report = model.from_pretrained(folder, config=model.config, output_loading_info=True)
    return {key: x for key, x in twin.state_dict().items() if key not in report["missing_keys"]}


def load_weights(recipe: Recipe, file: str) -> None:
    if recipe.module is None:
        raise UsageError("--weights needs a model that is a torch.nn.Module")
    if Path(file).is_dir():
        shards = shards_in(Path(file))
        saved = {name: x for shard in shards for name, x in load_safetensors(shard).items()}
        # A checkpoint of a language model's body alone lacks the name of that body.
        body = getattr(recipe.module, "base_model_prefix", "")
        saved = {f"{body}.{name}": x for name, x in saved.items()} | saved
        saved = {name.removeprefix(f"{body}."): x for name, x in saved.items()} | saved
    elif file.endswith(".safetensors"):
        saved = load_safetensors(Path(file))
    else:
        saved = load_as_data(file)
    require_same_kinds(saved, recipe.module.state_dict(), file)
    missing = fill_weights(recipe.module, saved)
    if missing and Path(file).is_dir() and hasattr(recipe.module, "from_pretrained"):
        missing = fill_weights(recipe.module, renamed_by_transformers(recipe.module, file))
    if missing:
        raise UsageError(f"{file} has no '{missing[0]}'; are these the weights of another model?")


def resize_example(example: Any, old_size: int | None, size: int, notes: list[str]) -> Any:
    old_size = old_size or batch_size_of(example)
    if old_size is None:
        raise UsageError(CANNOT_RESIZE)
    if old_size == size:
        return example
    changes: list[str] = []
    example = resized(example, old_size, size, changes)
    notes.append(f"-b resized the example inputs: {', '.join(dict.fromkeys(changes))}.")
    return example


def set_batch_size(recipe: Recipe, size: int, notes: list[str]) -> None:
    """This is for a callable that takes no batch size of its own."""
    sampler = getattr(recipe.data, "batch_sampler", None)
    if isinstance(sampler, torch.utils.data.BatchSampler):
        sampler.batch_size = size
        if (count := loader_batch_size(recipe.data)) != size:
            raise UsageError(f"its data has only {count} samples, so -b {size} is too large")
    elif isinstance(recipe.data, list | tuple):
        recipe.data = [resize_example(x, recipe.batch_size, size, notes) for x in recipe.data]
    elif recipe.data is None and recipe.inputs is not None:
        recipe.inputs = resize_example(recipe.inputs, recipe.batch_size, size, notes)
    elif recipe.batch_size != size and (recipe.data is not None or recipe.step is not None):
        raise UsageError(CANNOT_RESIZE)
    recipe.batch_size = size


def files_named_in(part: Message) -> Iterator[str]:
    """`part` is a definition, or one of its inputs."""
    yield from (part[key] for key in ("file", "weights") if key in part)
    yield from part.get("plugins", [])
    for inner in [*part.get("inputs", []), *part.get("items", [])]:
        yield from files_named_in(inner)


def load_plugins(definition: Message) -> None:
    for plugin in definition.get("plugins", []):
        torch.ops.load_library(plugin)


def load_file(definition: Message, settings: Message) -> Loaded:
    ending = Path(definition["file"]).suffix.lower()
    inputs: Any
    if ending == ".onnx":
        seed_everything(SEED + 1)
        file, inputs = open_onnx(definition, settings)
        recipe = Recipe(file.model, inputs, batch_size=file.facts["settings"].get("batch_size"))
    else:
        load_plugins(definition)
        file = (open_package if ending == ".pt2" else open_script)(definition, settings)
        recipe = Recipe(file.model)
        dtype = own_dtype(recipe.module) or torch.float32
        seed_everything(SEED + 1)
        specs = definition.get("inputs", [])
        recipe.inputs = make_arguments(specs, settings.get("batch_size", 1), dtype)
    return Loaded(recipe, Maker(definition["file"], lambda: recipe), None, file)


def load_recipe(definition: Message, settings: Message, notes: list[str]) -> Loaded:
    if "file" in definition:
        return load_file(definition, settings)
    load_plugins(definition)
    generates = "prompt" in settings and "tokens" in settings
    seed_everything(SEED)
    maker, package = find_maker(definition, settings.get("model", ""), generates)
    maker.dimensions, maker.batch_size = definition.get("dims", {}), settings.get("batch_size")
    specs = definition.get("inputs", [])
    if unknown := maker.unknown_dimensions():
        raise UsageError(
            f"{maker.name} has no argument '{unknown[0]}'; add one, or drop that --dim or --param"
        )
    seed_everything(SEED)
    recipe = maker.make()
    if "weights" in definition:
        load_weights(recipe, definition["weights"])
    # Inputs have their own seed, so that two models get the same however many weights each drew.
    seed_everything(SEED + 1)
    if specs:
        dtype = own_dtype(recipe.module) or torch.float32
        recipe.inputs, recipe.data = make_arguments(specs, maker.batch_size or 1, dtype), None
    elif maker.batch_size is not None and maker.batch_parameter() is None and not generates:
        set_batch_size(recipe, maker.batch_size, notes)
    return Loaded(recipe, maker, package)
