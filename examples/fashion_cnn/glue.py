import gzip
from pathlib import Path

import torch
from torch import nn

FOLDER, ROWS = Path("/usr/share/datasets/fashion-mnist"), 12000


def dataset():
    files = (FOLDER / f"train-{name}-ubyte.gz" for name in ("images-idx3", "labels-idx1"))
    x, y = (torch.frombuffer(bytearray(gzip.decompress(file.read_bytes())), dtype=torch.uint8) for file in files)
    return torch.utils.data.TensorDataset(x[16:].view(-1, 1, 28, 28)[:ROWS], y[8:][:ROWS])


def cnn(outputs):
    def block(before, after):
        return nn.Conv2d(before, after, 3, 2, 1, bias=False), nn.BatchNorm2d(after), nn.ReLU()

    return nn.Sequential(*block(1, 16), *block(16, 32), nn.Flatten(), nn.Dropout(0.1), nn.Linear(32 * 7 * 7, outputs))


def flip(images):
    return torch.where(torch.rand(len(images), 1, 1, 1, device=images.device) < 0.5, images.flip(-1), images)


def sgd(model, learning_rate):
    return torch.optim.SGD(model.parameters(), learning_rate, momentum=0.9, nesterov=True)
