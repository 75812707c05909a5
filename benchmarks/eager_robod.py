"""ROBOD in eager PyTorch, straight from the paper's definition: the yardstick for speed.

Masked units are computed and then zeroed, each depth decodes by itself, and each of the 16
networks trains from the start.
"""

from itertools import product

import torch
from torch.nn.functional import dropout

from outvote.neural.engine.architecture import TARGET, Architecture, decaying_widths
from outvote.neural.robod import DECAYS


def eager_robod(X, rng, epochs, device="cpu"):
    """The scores of rows in [0, 1]."""
    shape = Architecture(decaying_widths(X.shape[1], DECAYS, 6))
    rows, widths = torch.tensor(X, device=device).float(), torch.tensor(shape.widths, device=device)
    limits = [widths[:, level, None, None] for level in shape.layers[:, TARGET]]
    masks = [(torch.arange(int(limit.max()), device=device) < limit).float() for limit in limits]

    def errors(layers, x, chance):
        def apply(index, inputs):
            matrix, bias, s, r = layers[index]
            return ((inputs * s[:, None]) @ matrix.T * r[:, None] + bias[:, None]) * masks[index]

        total, code = 0, x
        for level in range(shape.depth):
            code = hidden = dropout(apply(level, code).relu(), chance)
            for back in range(level, 0, -1):
                hidden = dropout(apply(shape.depth + back, hidden).relu(), chance)
            total = total + (apply(shape.depth, hidden).sigmoid() - x).square().sum(2)
        return total.mean(0)

    scores = []
    for count, rate, chance, decay in product(epochs, (1e-3, 1e-4), (0, 0.2), (0, 1e-5)):
        start = shape.unpack(shape.initial_parameters(rng))
        layers = [
            [torch.tensor(a, device=device, requires_grad=True) for a in each] for each in start
        ]
        adam = torch.optim.Adam([a for each in layers for a in each], rate, weight_decay=decay)
        for batch in rows.split(300) * count:
            adam.zero_grad()
            errors(layers, batch, chance).mean().backward()
            adam.step()
        with torch.no_grad():
            scores.append(torch.cat([errors(layers, batch, 0) for batch in rows.split(300)]))
    return torch.stack(scores).mean(0).cpu().numpy() / shape.depth
