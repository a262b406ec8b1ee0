"""The outputs of a team's own safetensors weights, in the module that the project's `training.model` builds.

Such weights were trained on the team's preprocessing, so privreg applies none of its own: the module must hold it.
"""

import json
from collections.abc import Sequence

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors import torch as safetensors

from privreg import storage
from privreg.contracts.replay import Recipe, TrainingConfig
from privreg.data.corpus import Corpus
from privreg.data.encoder import Encoder
from privreg.data.outcomes import output_key
from privreg.data.predictions import Predictions, with_every_class
from privreg.data.split import Rows, Split
from privreg.errors import InputError
from privreg.own_code import Code
from privreg.training.answers import answers
from privreg.training.device import choose_device
from privreg.training.feed import chunks, to_device
from privreg.training.modules import Single, build_module, require_logits
from privreg.training.trainer import Trainer


def _places(corpus: Corpus, classes: Sequence[str]) -> list[int]:
    """Which of the corpus's classes each output is. Only labels that count from 0 say so themselves."""
    keys = [output_key(name) for name in corpus.classes]
    if corpus.values is not None:
        classes = classes or corpus.classes
    names = [output_key(name) for name in classes] or [str(number) for number in range(len(keys))]
    if not set(names) <= set(keys) or len(set(names)) < (len(names) if corpus.values is None else len(keys)):
        raise InputError("weights do not name their outputs", "Give --class once for each output, in their order.")
    return [keys.index(name) for name in names]


def _encoder(trainer: Trainer, places: list[int]) -> Encoder:
    corpus = trainer.split.corpus
    if (
        corpus.categories
        or np.isnan(corpus.numbers).any()
        or (trainer.encoder.kind, trainer.encoder.tokenizer) == ("text", None)
    ):
        raise InputError(
            "privreg cannot know how these weights expect categories, gaps or untokenized text to be encoded",
            "Give their predictions, or data that is already encoded.",
        )
    named = [corpus.classes[place] for place in places]
    return trainer.encoder.model_copy(update={"classes": named, "target_shift": None, "target_scale": None})


def _load(network: Single, file: storage.Location) -> None:
    try:
        tensors = safetensors.load(storage.read(file))
    except SafetensorError as error:
        raise InputError(f"{file}: is not safetensors, and privreg never unpickles", "Give its predictions.") from error
    state = network.module.state_dict(keep_vars=True)
    # Of weights that are tied, a file may hold any one.
    held = {id(state[name]) for name in tensors if name in state}
    wrong = [name for name, tensor in tensors.items() if name not in state or state[name].shape != tensor.shape]
    if wrong := wrong + [name for name, tensor in state.items() if id(tensor) not in held]:
        raise InputError(f"{file}: does not fit the module of {network.recipe.model}, in {json.dumps(wrong[:3])}")
    network.module.load_state_dict(tensors, strict=False)


def predict(
    file: storage.Location,
    split: Split,
    rows: Rows,
    recipe: Recipe,
    code: Code,
    *,
    columns: Sequence[str],
    classes: Sequence[str],
    device: str,
) -> Predictions:
    """A table's numbers are given in the order of `columns`, which is its file's."""
    corpus, recipe = split.corpus, recipe.model_copy(update={"scaling": "none"})
    config = TrainingConfig(recipe=recipe, mechanism="none", strength=0.0, seed=0)
    trainer, places = Trainer(split, config, choose_device(device), code), _places(corpus, classes)
    encoder = _encoder(trainer, places)
    order = [corpus.numeric_names.index(name) for name in columns if name in corpus.numeric_names]
    with torch.random.fork_rng([]):
        network = Single(build_module(recipe, encoder, code), encoder, recipe, code, trainer.device)
    _load(network, file)
    parts: list[np.ndarray] = []
    for part in chunks(encoder, rows):
        inputs = (
            encoder.inputs(corpus, part) if corpus.inputs else {"inputs": corpus.numbers[part][:, order].astype("f4")}
        )
        if not parts:
            require_logits(
                network.module, to_device({name: each[:2] for name, each in inputs.items()}, trainer.device), encoder
            )
        parts.append(answers(network, encoder, inputs)[0])
    if not np.isfinite(outputs := np.concatenate(parts)).all():
        raise InputError(f"{file}: the model's outputs are not all finite")
    return Predictions(str(file), rows, with_every_class(outputs, places, len(corpus.classes)))
