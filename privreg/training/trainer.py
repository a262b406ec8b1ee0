"""From a split and a configuration to trained networks.

trained = Trainer(split, config, device, code).train()
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch

from privreg.contracts.document import sha256
from privreg.contracts.privacy import PrivacyAudit
from privreg.contracts.replay import Epoch, TrainingConfig
from privreg.data.encoder import UNKNOWN_CLASS, Encoder
from privreg.data.split import TRAINED, Role, Rows, Split
from privreg.errors import InputError
from privreg.own_code import Code, blamed_on
from privreg.training.answers import answers
from privreg.training.checkpoints import Saved
from privreg.training.feed import Feed, Tensors
from privreg.training.learning import Curve, EarlyStopping, epochs_of
from privreg.training.loop import TARGET, Advance, Lesson, fit, silent
from privreg.training.mechanisms import MECHANISMS
from privreg.training.mlp import Stack
from privreg.training.model import Model, as_bytes, as_tensor
from privreg.training.modules import Mapped, Single, Sites, build_module, find_sites, require_logits
from privreg.training.network import SCHEDULES, Network
from privreg.training.objectives import Objective
from privreg.training.streams import Stream, seed_globals, stream

_ROWS_FOR_THE_CURVE = 500


@dataclass(frozen=True)
class Trained:
    model: bytes
    initial_weights_sha256: str
    steps: int
    """As planned. Early stopping keeps the weights of an earlier one."""
    learning: list[Epoch] | None
    privacy_audit: PrivacyAudit | None = None


def _private_training() -> Any:
    try:
        from privreg.training import private_lesson
    except ImportError as error:
        raise InputError("dp_sgd needs an extra: pip install 'privreg[dp]'") from error
    return private_lesson


def _tokenizer_json(code: Code, reference: str) -> str:
    made = code.call(reference)
    if not hasattr(tokenizer := getattr(made, "backend_tokenizer", made), "to_str"):
        raise InputError(f"{reference}: must return a fast Hugging Face tokenizer, or a tokenizers.Tokenizer")
    if (padding := getattr(made, "pad_token_id", None)) is not None:
        tokenizer.enable_padding(pad_id=padding)
    return tokenizer.to_str()


@dataclass(frozen=True)
class Trainer:
    split: Split
    config: TrainingConfig
    device: torch.device
    code: Code | None = None

    @cached_property
    def encoder(self) -> Encoder:
        recipe, code = self.config.recipe, self.code
        encoder = Encoder.fit(self.split, recipe.scaling)
        if recipe.tokenizer and code:
            if encoder.kind != "text":
                raise InputError("training.tokenizer: is set, and the data is not text", "Name the column: data.text.")
            encoder = encoder.model_copy(update={"tokenizer": _tokenizer_json(code, recipe.tokenizer)})
        if code and recipe.model != "mlp" and encoder.kind == "table" and "categories" in code.parameters(recipe.model):
            encoder = encoder.model_copy(update={"embedded": True})
            if encoder.categories and (outputs := self.config.outputs) and (outputs.bands or outputs.label_only):
                raise InputError(
                    "profile.outputs: no attack here perturbs embedded categories, so bands and labels cannot be judged"
                )
        return encoder

    @cached_property
    def members(self) -> Rows:
        return self.split.rows(*TRAINED)

    @property
    def uses_modules(self) -> bool:
        """Whether anything asks for more than the built-in stack and its Adam."""
        recipe = self.config.recipe
        built_in = (recipe.model, recipe.optimizer, recipe.precision, recipe.augment, recipe.loop)
        if self.config.privacy:
            return True
        return built_in != ("mlp", "adam", "fp32", None, None) or recipe.schedule not in SCHEDULES

    def feed(self, rows: Rows) -> Feed:
        """Less the rows of a class that no member has, for which there is no output."""
        if self.encoder.task == "classification":
            rows = rows[self.encoder.targets(self.split.corpus, rows) != UNKNOWN_CLASS]
        return Feed(self.encoder, self.split.corpus, rows, self.device)

    def _stack(self, numbers: Sequence[int]) -> Stack:
        recipe = self.config.recipe
        return Stack.initial(self.encoder.layer_widths(recipe.hidden), recipe, self.config.seed, numbers, self.device)

    def single(self, number: int) -> Single:
        seed_globals(stream(self.config.seed, Stream.INITIAL_WEIGHTS, number), self.device)
        recipe = self.config.recipe
        single = Single(build_module(recipe, self.encoder, self.code), self.encoder, recipe, self.code, self.device)
        if recipe.model == "mlp":
            single.restore(self._stack([number]).state())
        single.sites = self._sites(single)
        return single

    def _sites(self, single: Single) -> Sites:
        """Also gives lazy layers their shapes, and refuses a mechanism that would have nothing to act on."""
        inputs: Tensors = self.feed(self.members[:3])[torch.arange(3, device=self.device)].inputs
        with blamed_on(self.config.recipe.model):
            sites = find_sites(single.module, inputs, self.encoder)
            require_logits(single.module, inputs, self.encoder)
        mechanism, acts_on = self.config.mechanism, MECHANISMS[self.config.mechanism].acts_on
        has_codes = any(each.numel() and not each.is_floating_point() for each in inputs.values())
        if acts_on == "inputs" and has_codes and not sites.embeddings:
            raise InputError(f"{mechanism} acts on the embeddings of tokens and categories, and the model has none")
        if acts_on == "hidden" and not sites.hidden:
            raise InputError(f"{mechanism} acts before each nn.Linear after the first layer, and the model has none")
        return sites

    def initial(self, numbers: Sequence[int]) -> Network:
        """The models with these stream numbers, before any training."""
        if not self.uses_modules:
            return self._stack(numbers)
        singles = [self.single(number) for number in numbers]
        return Mapped(singles) if len(singles) > 1 else singles[0]

    @cached_property
    def initial_weights_sha256(self) -> str:
        """It covers the preprocessing, and whatever weights a team's function loads."""
        return sha256(self._stored(Model(self.initial([TARGET]), self.encoder)))

    def _stored(self, model: Model) -> bytes:
        """The model's file, once it is known that loading it gives this very model, and that no two builds overlap."""
        data, name = model.to_bytes(), self.config.recipe.model
        if name == "mlp":
            return data
        networks = model.network, Model.from_bytes(data, self.device).network
        first, second = ({each.data_ptr() for each in network.state().values() if each.numel()} for network in networks)
        if first & second:
            raise InputError(
                f"{name}: returns the same layers each time, so each reference would go on from the last",
                "Build or load every layer inside the function.",
            )
        inputs = self.encoder.inputs(self.split.corpus, self.members[:4])
        live, loaded = (answers(network, self.encoder, inputs) for network in networks)
        if not np.allclose(live, loaded, rtol=1e-4, atol=1e-5):
            raise InputError(
                f"{name}: answers differently once it is saved and loaded, so no verdict could describe it",
                "Make every tensor a parameter or a persistent buffer, and use no randomness in eval mode.",
            )
        return data

    def lesson(self, feed: Feed, rows: dict[int, Rows]) -> Lesson:
        objective = Objective.of(self.encoder, self.split, self.config.recipe.class_weights, self.device)
        lesson = Lesson(self.initial(list(rows)), feed, rows, len(self.members), self.config, objective)
        if self.config.mechanism == "early_stopping" and self.config.strength:
            validation = self.feed(self.split.one_row_each(Role.VALIDATION))
            lesson.stopping = EarlyStopping(lesson.network, validation, self.config.strength)
        if TARGET in rows:
            rng = stream(self.config.seed, Stream.LEARNING)
            feeds = [
                self.feed(np.sort(rng.permutation(self.split.one_row_each(*roles))[:_ROWS_FOR_THE_CURVE]))
                for roles in ([Role.MEMBER, Role.AUDITED_MEMBER], [Role.POPULATION])
            ]
            lesson.curve = Curve(feeds[0], feeds[1], self.config.recipe.epochs) if len(feeds[1]) > 1 else None
        return lesson

    def teach(self, feed: Feed, rows: dict[int, Rows], advance: Advance, checkpoint: Saved) -> Lesson:
        lesson = self.lesson(feed, rows)
        lesson.advance, lesson.checkpoint = advance, checkpoint
        self._fit(lesson)
        return lesson

    def _fit(self, lesson: Lesson) -> None:
        if self.config.privacy:
            _private_training().fit_privately(lesson)
        elif self.config.recipe.loop:
            from privreg.training.own_loop import fit_own

            fit_own(lesson, self)
        else:
            fit(lesson)

    def privacy_audit(self) -> PrivacyAudit | None:
        if not self.config.privacy:
            return None
        lesson = self.lesson(self.feed(self.members), {TARGET: np.arange(len(self.members))})
        return _private_training().audit_lesson(lesson)

    def train(self, advance: Advance = silent, cache: Saved | None = None) -> Trained:
        """Train on the members. No other row shapes the model, not even its preprocessing, but for early stopping's."""

        def work(checkpoint: Saved) -> Tensors:
            lesson = self.teach(self.feed(self.members), {TARGET: np.arange(len(self.members))}, advance, checkpoint)
            model = self._stored(Model(lesson.network, self.encoder, self.config.outputs))
            return {"model": as_tensor(model), "curve": lesson.curve.points if lesson.curve else torch.zeros(0)}

        audit = self.privacy_audit()
        result = (cache or Saved()).of(self.initial_weights_sha256, "model").remember(work)
        steps = self.config.recipe.epochs * self.config.recipe.steps_an_epoch(len(self.members))
        return Trained(as_bytes(result["model"]), self.initial_weights_sha256, steps, epochs_of(result["curve"]), audit)
