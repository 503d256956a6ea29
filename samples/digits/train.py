"""Trains digits.onnx, and writes examples.npz with ten digits that it has not seen.

The data is scikit-learn's copy of "Optical Recognition of Handwritten Digits" by E. Alpaydin and
C. Kaynak (UCI Machine Learning Repository, CC BY 4.0): 1,797 images of 8x8 pixels.

Needs torch, onnx and scikit-learn.
"""

from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

FOLDER = Path(__file__).parent
HELD_OUT = 300
EPOCHS = 30
BATCH = 50


def convolution(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()]


def main() -> None:
    torch.manual_seed(0)
    digits = load_digits()
    images = torch.tensor(digits.images / 16, dtype=torch.float32).unsqueeze(1)
    labels = torch.tensor(digits.target)

    layers = [*convolution(1, 16), *convolution(16, 32), nn.MaxPool2d(2)]
    model = nn.Sequential(*layers, nn.Flatten(), nn.Linear(32 * 4 * 4, 10))
    optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(images) - HELD_OUT).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(images[batch]), labels[batch]).backward()
            optimizer.step()

    model.append(nn.Softmax(dim=1)).eval()
    images, labels = images[-HELD_OUT:], labels[-HELD_OUT:]
    correct = int((model(images).argmax(dim=1) == labels).sum())
    print(f"{correct} of {HELD_OUT} held-out digits are right")

    torch.onnx.export(
        model,
        (images[:1],),
        FOLDER / "digits.onnx",
        input_names=["images"],
        output_names=["probabilities"],
        dynamic_axes={"images": {0: "batch"}, "probabilities": {0: "batch"}},
        opset_version=17,
        dynamo=False,
        do_constant_folding=False,
    )
    first_of_each = [labels.tolist().index(digit) for digit in range(10)]
    np.savez(FOLDER / "examples.npz", images=images[first_of_each].numpy())


if __name__ == "__main__":
    main()
