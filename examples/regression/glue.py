import torch
from torch import nn


def model(inputs, outputs):
    return nn.Sequential(nn.Linear(inputs, 64), nn.LayerNorm(64), nn.GELU(), nn.Linear(64, outputs))


def train(loop):
    from privreg.training import lightning

    class Regressor(lightning.Module):
        def configure_optimizers(self):
            return torch.optim.RMSprop(self.parameters(), loop.learning_rate)

    lightning.fit(Regressor(loop), gradient_clip_val=1.0)
