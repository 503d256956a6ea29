"""Answers a prompt with a language model, and prints the text as it comes."""

import argparse
import itertools
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import llama
import numpy as np
from jinja2.sandbox import ImmutableSandboxedEnvironment

import tenon

sys.path.append(str(Path(__file__).resolve().parents[1] / "common"))
import errors
from hub import model_file
from tokenizer import read_tokenizer


def generate(model: tenon.Model, prompt: list[int]) -> Iterator[int]:
    """The likeliest next token, again and again. Of the results, only scores leave the device."""
    wanted = {spec.name for spec in model.inputs}
    cache: dict[str, Any] = {
        spec.name: np.zeros((1, spec.shape[1], 0, spec.shape[3]), spec.dtype.as_numpy_dtype)
        for spec in model.inputs
        if spec.name.startswith("past_key_values.") and spec.shape
    }
    if not cache:
        raise ValueError("the model has no key-value cache: no input is named past_key_values.*")
    new, length = prompt, len(prompt)
    while True:
        tokens = {
            "input_ids": np.array([new]),
            "position_ids": np.arange(length - len(new), length)[None],
            "attention_mask": np.ones((1, length), np.int64),
        }
        inputs = {name: value for name, value in tokens.items() if name in wanted}
        outputs = model.run_on_device(inputs | cache)
        cache = {name: outputs[name.replace("past_key_values", "present")] for name in cache}
        new = [int(outputs["logits"].numpy()[0, -1].argmax())]
        length += 1
        yield new[0]


def as_chat(prompt: str, settings: dict[str, Any]) -> str:
    """The prompt in the markup that the model was tuned on."""
    if "chat_template" not in settings:
        raise ValueError("the model has no chat template: continue the prompt with --raw")
    jinja = ImmutableSandboxedEnvironment(trim_blocks=True, lstrip_blocks=True)
    messages = [{"role": "user", "content": prompt}]
    template = jinja.from_string(settings["chat_template"])
    return template.render(settings, messages=messages, add_generation_prompt=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prompt")
    parser.add_argument(
        "--model",
        default="HuggingFaceTB/SmolLM2-135M-Instruct",
        help="a repository on huggingface.co, or a folder (default: %(default)s)",
    )
    parser.add_argument("--onnx", help="an ONNX file in it, to run instead of model.safetensors")
    parser.add_argument("--device", default="auto", help="as `tenon devices` lists them")
    parser.add_argument("--max-tokens", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--raw", action="store_true", help="continue the prompt; do not chat")
    options = parser.parse_args()
    if not options.prompt or options.max_tokens < 1:
        parser.error("the prompt must not be empty, and --max-tokens must be positive")
    device = tenon.config.find_device(options.device).name  # before any long download

    def read_json(name: str) -> Any:
        return json.loads(model_file(options.model, name).read_bytes())

    config = read_json("config.json")
    tokenizer = read_tokenizer(options.model)
    text = options.prompt
    if not options.raw:
        text = as_chat(text, read_json("tokenizer_config.json"))
    prompt = tokenizer.encode(text, add_special_tokens=options.raw).ids
    context = config.get("max_position_embeddings") or config.get("n_positions", sys.maxsize)
    if len(prompt) >= context:
        raise ValueError(f"the prompt has {len(prompt)} tokens; the model's limit is {context}")

    if options.onnx:
        model = tenon.load(model_file(options.model, options.onnx), device, grow_caches=True)
    else:
        weights = model_file(options.model, "model.safetensors").resolve()
        graph = llama.describe(config, weights)
        model = tenon.load(graph, device, grow_caches=True, folder=weights.parent)

    stream = tokenizer.decode_stream(prompt, skip_special_tokens=True)
    limit = min(options.max_tokens, context - len(prompt))
    times = [time.perf_counter()]
    for token in itertools.islice(generate(model, prompt), limit):
        times.append(time.perf_counter())
        if token in np.atleast_1d(config.get("eos_token_id", -1)):
            break
        print(stream.step(token) or "", end="", flush=True)
    print()
    first, *later = np.diff(times)
    pace = f", then {len(later) / sum(later):.1f} a second" if later else ""
    print(f"Ran on {model.device}: the first token in {first:.2f} s{pace}.", file=sys.stderr)


if __name__ == "__main__":
    errors.run(main)
