"""A network's answers as NumPy arrays. A language model's are too many to keep, so each text's are summed up."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from privreg.contracts.attack import TOKEN_STATISTICS
from privreg.data.encoder import Arrays, Encoder
from privreg.training.feed import Tensors, to_device
from privreg.training.network import Network

LOWEST_SHARE = 0.2


def _lowest_mean(values: Tensor) -> Tensor:
    return values.topk(max(1, int(LOWEST_SHARE * len(values))), largest=False).values.mean()


def _token_statistics(logits: Tensor, tokens: Tensor) -> Tensor:
    """Min-K% is from Shi et al. 2024, and Min-K%++ from Zhang et al. 2025."""
    if len(tokens) < 2:
        return logits.new_zeros(len(TOKEN_STATISTICS))
    logs, following = logits[: len(tokens) - 1].float().log_softmax(dim=1).clamp_(min=-1e4), tokens[1:]
    own, weighted = logs.gather(1, following[:, None])[:, 0], logs.exp().mul_(logs)
    mean = weighted.sum(dim=1)
    spread = (weighted.mul_(logs).sum(dim=1) - mean.square()).clamp(min=1e-8).sqrt()
    right = (logs.argmax(dim=1) == following).float()
    averages = [-own.mean(), own.exp().mean(), -mean.mean(), right.mean()]
    return torch.stack([*averages, _lowest_mean(own), _lowest_mean((own - mean) / spread)])


def _of_texts(inputs: Tensors, outputs: Tensor) -> Tensor:
    lengths = inputs["attention_mask"].sum(dim=1).tolist()
    texts = [tokens[:length] for tokens, length in zip(inputs["input_ids"], lengths, strict=True)]
    return torch.stack([torch.stack(list(map(_token_statistics, model, texts, strict=True))) for model in outputs])


def answers(network: Network, encoder: Encoder, inputs: Arrays) -> NDArray[np.float64]:
    """(models, rows, outputs): logits, a regressor's scaled values, or a text's `TOKEN_STATISTICS`."""
    parts = [
        (_of_texts(rows, outputs) if encoder.task == "language_model" else outputs).cpu()
        for rows, outputs in network.served(to_device(inputs, torch.device("cpu")))
    ]
    return torch.cat(parts, dim=1).double().numpy()
