"""A model of the Llama family that is published as weights alone, described as an ONNX graph."""

import json
from pathlib import Path
from typing import Any

import onnx

TYPES = {
    "F32": onnx.TensorProto.FLOAT,
    "F16": onnx.TensorProto.FLOAT16,
    "BF16": onnx.TensorProto.BFLOAT16,
}

# In ONNX's textual syntax. The names of inputs and outputs are those that Optimum's exports have.
GRAPH = """
<ir_version: 11, opset_import: ["": 23]>
llama (int64[1, new] input_ids, int64[1, new] position_ids, {past})
    => (float[1, 1, {vocab_size}] logits, {present})
<float[{half}] frequencies = {{{frequencies}}}, int64[1] last = {{-1}}>
{{
  positions = Cast<to = 1>(position_ids)
  column = Unsqueeze(positions, last)
  angles = Mul(column, frequencies)
  cos = Cos(angles)
  sin = Sin(angles)
  x0 = Gather("model.embed_tokens.weight", input_ids)
  {layers}
  newest = Gather<axis = 1>(x{num_hidden_layers}, last)
  normed = RMSNormalization<epsilon = {epsilon}>(newest, "model.norm.weight")
  logits = MatMul(normed, "{head}.weight.T")
}}
"""
LAYER = """
  a{i} = RMSNormalization<epsilon = {epsilon}>(x{i}, "{layer}.input_layernorm.weight")
  q{i} = MatMul(a{i}, "{layer}.self_attn.q_proj.weight.T")
  k{i} = MatMul(a{i}, "{layer}.self_attn.k_proj.weight.T")
  v{i} = MatMul(a{i}, "{layer}.self_attn.v_proj.weight.T")
  turned_q{i} = RotaryEmbedding<num_heads = {heads}>(q{i}, cos, sin)
  turned_k{i} = RotaryEmbedding<num_heads = {kv_heads}>(k{i}, cos, sin)
  seen{i}, "present.{i}.key", "present.{i}.value" =
    Attention<is_causal = 1, q_num_heads = {heads}, kv_num_heads = {kv_heads}>(
      turned_q{i}, turned_k{i}, v{i}, , "past_key_values.{i}.key", "past_key_values.{i}.value")
  o{i} = MatMul(seen{i}, "{layer}.self_attn.o_proj.weight.T")
  y{i} = Add(x{i}, o{i})
  b{i} = RMSNormalization<epsilon = {epsilon}>(y{i}, "{layer}.post_attention_layernorm.weight")
  gate{i} = MatMul(b{i}, "{layer}.mlp.gate_proj.weight.T")
  up{i} = MatMul(b{i}, "{layer}.mlp.up_proj.weight.T")
  sigmoid{i} = Sigmoid(gate{i})
  swish{i} = Mul(gate{i}, sigmoid{i})
  hidden{i} = Mul(swish{i}, up{i})
  down{i} = MatMul(hidden{i}, "{layer}.mlp.down_proj.weight.T")
  x{next} = Add(y{i}, down{i})
"""


def network(config: dict[str, Any]) -> onnx.ModelProto:
    rope = config.get("rope_parameters") or config
    if (
        config.get("model_type") != "llama"
        or config.get("hidden_act", "silu") != "silu"
        or rope.get("rope_type", "default") != "default"
        or any(map(config.get, ("rope_scaling", "rope_interleaved", "attention_bias", "mlp_bias")))
    ):
        raise ValueError("this is not a plain Llama: name its ONNX file with --onnx")
    heads = config["num_attention_heads"]
    kv_heads = config.get("num_key_value_heads", heads)
    size = config.get("head_dim") or config["hidden_size"] // heads
    layers = range(config["num_hidden_layers"])
    shared = {"heads": heads, "kv_heads": kv_heads, "epsilon": f"{config['rms_norm_eps']:e}"}
    theta = rope.get("rope_theta", 10000)

    def cache(name: str, length: str) -> str:
        parts = [f"{name}.{i}.{part}" for i in layers for part in ("key", "value")]
        return ", ".join(f'float[1, {kv_heads}, {length}, {size}] "{part}"' for part in parts)

    text = GRAPH.format(
        past=cache("past_key_values", "past"),
        present=cache("present", "total"),
        half=size // 2,
        frequencies=", ".join(f"{theta ** (-i / size):.9e}" for i in range(0, size, 2)),
        layers="".join(
            LAYER.format(i=i, next=i + 1, layer=f"model.layers.{i}", **shared) for i in layers
        ),
        head="model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head",
        vocab_size=config["vocab_size"],
        num_hidden_layers=len(layers),
        **shared,
    )
    return onnx.parser.parse_model(text)


def describe(config: dict[str, Any], safetensors: Path) -> bytes:
    """The ONNX model. It is small: its external data is the safetensors file, as that stands."""
    model = network(config)
    with safetensors.open("rb") as file:
        start = 8 + int.from_bytes(file.read(8), "little")
        if start > safetensors.stat().st_size:
            raise ValueError(f"{safetensors} is not a safetensors file")
        index = json.loads(file.read(start - 8))
    for name, entry in index.items():
        if entry.get("dtype") not in TYPES:
            continue
        first, end = entry["data_offsets"]
        stored = model.graph.initializer.add(
            name=f"{name}.stored",
            data_type=TYPES[entry["dtype"]],
            dims=entry["shape"],
            data_location=onnx.TensorProto.EXTERNAL,
        )
        place = {"location": safetensors.name, "offset": start + first, "length": end - first}
        for key, value in place.items():
            stored.external_data.add(key=key, value=str(value))
        # Work on constants is done once, and what nothing reads is dropped.
        widen = onnx.helper.make_node("Cast", [stored.name], [name], to=onnx.TensorProto.FLOAT)
        model.graph.node.insert(0, widen)
        model.graph.node.insert(1, onnx.helper.make_node("Transpose", [name], [f"{name}.T"]))
    return bytes(model.SerializeToString())
