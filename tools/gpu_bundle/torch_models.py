"""The two models as a user of PyTorch writes them, with the names that their weights have."""

from collections import OrderedDict

import minilm
import resnet
import torch
from checking import Arrays
from torch import Tensor, nn
from torch.nn import functional


class Layer(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.join = (nn.Linear(width, width) for _ in range(4))
        self.up = nn.Linear(width, 4 * width)
        self.down = nn.Linear(4 * width, width)
        self.norm1, self.norm2 = (nn.LayerNorm(width, minilm.EPSILON) for _ in range(2))

    def by_head(self, x: Tensor) -> Tensor:
        return x.view(*x.shape[:2], self.heads, -1).transpose(1, 2)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        q, k, v = [self.by_head(dense(x)) for dense in (self.query, self.key, self.value)]
        mixed = functional.scaled_dot_product_attention(q, k, v, attn_mask=mask)
        x = self.norm1(self.join(mixed.transpose(1, 2).flatten(2)) + x)
        return self.norm2(self.down(functional.gelu(self.up(x))) + x)


class MiniLm(nn.Module):  # type: ignore[misc]
    def __init__(self, size: minilm.MiniLm) -> None:
        super().__init__()
        self.words = nn.Embedding(size.vocabulary, size.width)
        self.types = nn.Embedding(2, size.width)
        self.positions = nn.Embedding(minilm.POSITIONS, size.width)
        self.norm = nn.LayerNorm(size.width, minilm.EPSILON)
        self.layers = nn.ModuleList(Layer(size.width, size.heads) for _ in range(size.layers))

    def forward(self, ids: Tensor, kept: Tensor, types: Tensor) -> Tensor:
        mask = (1 - kept[:, None, None].float()) * torch.finfo(torch.float32).min
        x = self.norm(self.words(ids) + self.types(types) + self.positions.weight[: ids.shape[1]])
        for layer in self.layers:
            x = layer(x, mask)
        return x


def unit(inputs: int, outputs: int, window: int, stride: int = 1) -> nn.Module:
    conv = nn.Conv2d(inputs, outputs, window, stride, window // 2, bias=False)
    return nn.Sequential(OrderedDict(conv=conv, norm=nn.BatchNorm2d(outputs, resnet.EPSILON)))


class Bottleneck(nn.Module):  # type: ignore[misc]
    def __init__(self, block: resnet.Block) -> None:
        super().__init__()
        self.narrow = unit(block.inputs, block.width, 1)
        self.middle = unit(block.width, block.width, 3, block.stride)
        self.widen = unit(block.width, block.outputs, 1)
        self.shortcut = (
            unit(block.inputs, block.outputs, 1, block.stride) if block.has_projection else None
        )

    def forward(self, x: Tensor) -> Tensor:
        y = self.widen(self.middle(self.narrow(x).relu_()).relu_())
        return y.add_(x if self.shortcut is None else self.shortcut(x)).relu_()


class ResNet(nn.Module):  # type: ignore[misc]
    def __init__(self, size: resnet.ResNet) -> None:
        super().__init__()
        self.stem = unit(3, size.width, 7, 2)
        self.blocks = nn.Sequential(*map(Bottleneck, size.blocks()))
        self.scores = nn.Linear(size.blocks()[-1].outputs, size.classes)

    def forward(self, image: Tensor) -> Tensor:
        x = functional.max_pool2d(self.stem(image).relu_(), 3, 2, 1)
        return self.scores(self.blocks(x).mean((2, 3)))


def build(size: minilm.MiniLm | resnet.ResNet, weights: Arrays) -> nn.Module:
    model = MiniLm(size) if isinstance(size, minilm.MiniLm) else ResNet(size)
    model.load_state_dict({name: torch.from_numpy(x) for name, x in weights.items()})
    return model.eval()
