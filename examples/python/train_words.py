"""Trains a small model to count a word's syllables, with PyTorch's DataLoader and with Ferry's.

Usage: train_words.py [cmudict.dict]

With no dictionary it makes up words. With no GPU it trains on the CPU.
"""

import random
import re
import sys

import ferry
import torch
from torch import nn
from torch.nn.utils.rnn import pad_sequence

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
WORDS = 4096

Sample = dict[str, list[int] | int]
Batch = dict[str, torch.Tensor]


def read_words(path: str) -> list[tuple[str, int]]:
    """Each line is a word and its sounds, where a vowel ends in a digit for its stress."""
    with open(path, encoding="utf-8") as file:
        lines = [line.partition("#")[0].split() for line in file]
    words = [(word, sum(sound[-1].isdigit() for sound in sounds)) for word, *sounds in lines]
    return random.Random(1).sample([w for w in words if re.fullmatch("[a-z]+", w[0])], WORDS)


def invent_words() -> list[tuple[str, int]]:
    dice, parts = random.Random(1), ["a", "ba", "clo", "dri", "en", "fu", "grast", "mi", "stel"]
    counts = dice.choices(range(1, 7), k=WORDS)
    return [("".join(dice.choices(parts, k=count)), count) for count in counts]


def collate_by_hand(samples: list[Sample]) -> Batch:
    letters = pad_sequence([torch.tensor(s["letters"]) for s in samples], batch_first=True)
    syllables = torch.tensor([s["syllables"] for s in samples])
    return {"letters": letters, "syllables": syllables, "mask": letters > 0}


def train(loader: torch.utils.data.DataLoader) -> list[float]:
    torch.manual_seed(1)  # for the weights, and for the order of the samples
    model = nn.Sequential(nn.Embedding(27, 32), nn.Tanh(), nn.Linear(32, 1)).to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    losses = []
    for batch in loader:
        batch = {name: tensor.to(DEVICE) for name, tensor in batch.items()}  # Ferry's are there
        guesses = (model(batch["letters"])[..., 0] * batch["mask"]).sum(1)
        loss = (guesses - batch["syllables"]).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def main(words: list[tuple[str, int]]) -> None:
    dataset = [{"letters": [ord(c) - 96 for c in word], "syllables": n} for word, n in words]
    options = {"batch_size": 64, "shuffle": True, "num_workers": 2}
    usual = train(torch.utils.data.DataLoader(dataset, collate_fn=collate_by_hand, **options))
    extras = {"mask": ("mask", "letters")}
    own = train(ferry.torch.DataLoader(dataset, pad=True, extras=extras, device=DEVICE, **options))

    torch.testing.assert_close(own, usual, rtol=1e-4, atol=0)
    assert own[-1] < own[0] / 5
    print(f"with either loader, the loss falls from {own[0]:.2f} to {own[-1]:.2f}")


if __name__ == "__main__":
    main(read_words(sys.argv[1]) if sys.argv[1:] else invent_words())
