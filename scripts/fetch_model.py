"""Downloads a SmolLM2 model and writes it for llama.cpp, in 8 bits: fetch_model.py NAME FILE

It runs in an environment of its own, which install.py makes. conda-forge's llama.cpp has no converter.
"""

import json
import sys
import tempfile
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 - teaches numpy the bfloat16 of the weights
from huggingface_hub import snapshot_download
from safetensors import safe_open

FILES = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
Q8 = gguf.GGMLQuantizationType.Q8_0


def describe_model(writer: gguf.GGUFWriter, config: dict[str, int]) -> None:
    settings = {
        "vocab_size": writer.add_vocab_size,
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "num_hidden_layers": writer.add_block_count,
        "num_attention_heads": writer.add_head_count,
        "num_key_value_heads": writer.add_head_count_kv,
        "max_position_embeddings": writer.add_context_length,
        "rms_norm_eps": writer.add_layer_norm_rms_eps,
        "rope_theta": writer.add_rope_freq_base,
    }
    for key, add in settings.items():
        add(config[key])


def describe_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    by_id = {number: text for text, number in tokenizer["model"]["vocab"].items()}
    tokens = [by_id[number] for number in range(len(by_id))]
    control = {each["content"] for each in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_add_bos_token(False)
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if text in control else gguf.TokenType.NORMAL for text in tokens]
    )
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, folder: Path, config: dict[str, int]) -> None:
    renamed = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    with safe_open(folder / "model.safetensors", framework="np") as file:
        for name in file.offset_keys():
            weights = file.get_tensor(name).astype("float32")
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                # llama.cpp interleaves the two halves of each head.
                halves = weights.reshape(-1, 2, head_size // 2, config["hidden_size"])
                weights = halves.transpose(0, 2, 1, 3).reshape(weights.shape)
            target = renamed.get_name(name, try_suffixes=[".weight"])
            if weights.ndim == 1:
                writer.add_tensor(target, weights)
            else:
                writer.add_tensor(target, gguf.quantize(weights, Q8), raw_dtype=Q8)


def main(model: str, output: str) -> None:
    with tempfile.TemporaryDirectory(dir=Path(output).parent) as download:
        folder = Path(snapshot_download(model, allow_patterns=FILES, local_dir=download))
        config = json.loads((folder / "config.json").read_bytes())
        writer = gguf.GGUFWriter(output, "llama")
        describe_model(writer, config)
        describe_tokenizer(writer, folder)
        add_weights(writer, folder, config)
        writer.write_header_to_file()
        writer.write_kv_data_to_file()
        writer.write_tensors_to_file()
        writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
