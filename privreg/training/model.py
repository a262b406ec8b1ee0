"""The model file: weights, preprocessing, label names and any code that builds the module, under one digest."""

import json
from dataclasses import dataclass

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors import torch as safetensors
from torch import Tensor

from privreg.contracts.outputs import OutputPolicy
from privreg.contracts.replay import Recipe
from privreg.data.encoder import Encoder
from privreg.errors import InputError
from privreg.own_code import Code
from privreg.training.mlp import Stack
from privreg.training.modules import Single, build_module
from privreg.training.network import Network

_ENCODER = "privreg.encoder.v1"
# safetensors writes several metadata keys in no fixed order, so further documents are tensors of bytes.
_CODE, _RECIPE, _OUTPUTS = "privreg/code", "privreg/recipe", "privreg/outputs"


def as_tensor(data: bytes) -> Tensor:
    return torch.from_numpy(np.frombuffer(data, np.uint8).copy())


def as_bytes(tensor: Tensor) -> bytes:
    return tensor.numpy().tobytes()


@dataclass(frozen=True)
class Model:
    network: Network
    encoder: Encoder
    outputs: OutputPolicy | None = None

    def to_bytes(self) -> bytes:
        network = self.network
        tensors = {name: tensor[0].cpu().contiguous().clone() for name, tensor in network.state().items()}
        if isinstance(network, Single) and network.code and network.recipe.model != "mlp":
            tensors |= {_CODE: as_tensor(network.code.archive), _RECIPE: as_tensor(network.recipe.to_bytes())}
        if self.outputs:
            tensors[_OUTPUTS] = as_tensor(self.outputs.to_bytes())
        return safetensors.save(tensors, metadata={_ENCODER: self.encoder.to_bytes().decode()})

    @classmethod
    def from_bytes(cls, data: bytes, device: torch.device, *, run_code: bool = True) -> Model:
        try:
            tensors = safetensors.load(data)
            # safetensors gives a file's metadata, but not that of bytes already read and hashed.
            header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
            encoder = Encoder.model_validate_json(header["__metadata__"][_ENCODER])
        except (SafetensorError, KeyError, ValueError) as error:
            raise InputError("the file is not a model that privreg wrote") from error
        outputs = OutputPolicy.model_validate_json(as_bytes(tensors.pop(_OUTPUTS))) if _OUTPUTS in tensors else None
        if _CODE not in tensors:
            return cls(Stack.of(tensors, device), encoder, outputs)
        if not run_code:
            raise InputError(
                "this model is built by code that its file holds, and loading it runs that code",
                "Give verdict= and trust= to check it first, or run_code=True if you trust the file.",
            )
        code, recipe = Code(as_bytes(tensors.pop(_CODE))), Recipe.model_validate_json(as_bytes(tensors.pop(_RECIPE)))
        network = Single(build_module(recipe, encoder, code), encoder, recipe, code, device)
        # Only loading gives lazy layers their shapes.
        if lazy := {name for name, each in network.tensors.items() if torch.nn.parameter.is_lazy(each)}:
            network.module.load_state_dict({name: tensors[name] for name in lazy & set(tensors)}, strict=False)
        if {name: each.shape[1:] for name, each in network.state().items()} != {n: t.shape for n, t in tensors.items()}:
            raise InputError(f"{recipe.model}: now builds another module than the one whose weights were stored")
        network.restore(tensors)
        return cls(network, encoder, outputs)
