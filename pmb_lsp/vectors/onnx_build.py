"""Builds a quantised ONNX encoder from a BERT's safetensors weights, without torch."""

import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from pmb_lsp.domain.errors import UnavailableError

_RUNTIME_OPS = "com.microsoft"
# Without VNNI, x86 adds two products of bytes in 16 bits. Larger weights overflow, and ruin the vectors.
_LARGEST_WEIGHT = 64
_XLM_VOCABULARY = range(250_002, 250_100)
_GELU_DIP = 0.17  # how far below zero it goes
_Array = NDArray[Any]
_Weights = dict[str, _Array]


def build(model_file: Callable[[str], Path], folder: Path) -> None:
    def read(name: str) -> Any:
        return json.loads(model_file(name).read_bytes())

    config, pooling, limits = map(read, ("config.json", "1_Pooling/config.json", "sentence_bert_config.json"))
    modules = {module["type"].rpartition(".")[2] for module in read("modules.json")}
    mode = _pooling_mode(pooling)
    if not (
        config["model_type"] in ("bert", "xlm-roberta")
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and mode in ("mean", "cls")
        and modules <= {"Transformer", "Pooling", "Normalize"}
    ):
        raise UnavailableError(
            "the onnx back end runs only BERT and XLM-R models that pool by the mean or the first token; "
            "for this one, run `pmb-lsp config set model.backend torch`"
        )
    if config["vocab_size"] in _XLM_VOCABULARY:
        shutil.copyfile(model_file("sentencepiece.bpe.model"), folder / "pieces.model")
    else:
        shutil.copyfile(model_file("tokenizer.json"), folder / "tokenizer.json")
    weights = _read_weights(model_file)
    # Newer versions of sentence-transformers save the limit with the tokenizer.
    max_tokens = limits.get("max_seq_length") or read("tokenizer_config.json").get("model_max_length")
    _save_tables(weights, config, max_tokens and int(max_tokens), folder)
    onnx.save(_Encoder(weights, config).model(first_only=mode == "cls"), folder / "encoder.onnx")


def build_reranker(model_file: Callable[[str], Path], folder: Path) -> None:
    shutil.copyfile(model_file("tokenizer.json"), folder / "tokenizer.json")
    weights, config = _read_weights(model_file), json.loads(model_file("config.json").read_bytes())
    _save_tables(weights, config, None, folder)
    onnx.save(_Encoder(weights, config).model(first_only=True), folder / "encoder.onnx")
    first_text, second_text = weights["embeddings.token_type_embeddings.weight"]
    head: dict[str, Any] = {key: weights[key] for key in weights if key.startswith(("pooler", "classifier"))}
    np.savez(folder / "head.npz", second_text=second_text - first_text, **head)


def _pooling_mode(pooling: dict[str, Any]) -> str:
    """Older files have a flag for each mode, such as `pooling_mode_cls_token`."""
    flags = (name for name, is_set in pooling.items() if is_set and name.endswith(("token", "tokens")))
    return str(pooling.get("pooling_mode") or "+".join(name.split("_")[2] for name in flags))


def _read_weights(model_file: Callable[[str], Path]) -> _Weights:
    weights = load_file(model_file("model.safetensors"))
    return {name.removeprefix("bert."): each.astype(np.float32, copy=False) for name, each in weights.items()}


def _save_tables(weights: _Weights, config: dict[str, Any], max_tokens: int | None, folder: Path) -> None:
    # The word table is up to four fifths of a model. Kept out of the graph, only rows in use are read.
    words, word_scales = _quantise(weights["embeddings.word_embeddings.weight"])
    np.save(folder / "words.npy", words)
    np.save(folder / "word_scales.npy", word_scales)
    # XLM-R counts positions from just after its padding's id.
    first = config["pad_token_id"] + 1 if config["model_type"] == "xlm-roberta" else 0
    positions = weights["embeddings.position_embeddings.weight"][first:][:max_tokens]
    np.save(folder / "positions.npy", positions + weights["embeddings.token_type_embeddings.weight"][0])


def _quantise(matrix: _Array, largest: int = 127) -> tuple[_Array, _Array]:
    """A byte a weight, with a scale for each row."""
    scales = (np.maximum(np.abs(matrix).max(axis=1), 1e-12) / largest).astype(np.float32)
    return np.round(matrix / scales[:, None]).astype(np.int8), scales


class _Encoder:
    """BERT's layers, from one text's input embeddings to its token vectors."""

    def __init__(self, weights: _Weights, config: dict[str, Any]) -> None:
        self._weights = weights
        self._config = config
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def model(self, *, first_only: bool) -> onnx.ModelProto:
        hidden = self._normalise("embeddings", "embeddings.LayerNorm")
        last = self._config["num_hidden_layers"] - 1
        for number in range(last + 1):
            wanted = hidden
            if first_only and number == last:
                wanted = self._node("Gather", hidden, self._constant(np.array([0])), axis=1)
            hidden = self._layer(wanted, hidden, f"encoder.layer.{number}")
        shape = [1, None, self._config["hidden_size"]]
        source = helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, shape)
        sink = helper.make_tensor_value_info(hidden, TensorProto.FLOAT, shape)
        graph = helper.make_graph(self._nodes, "bert", [source], [sink], self._constants)
        operators = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME_OPS, 1)]
        return helper.make_model(graph, opset_imports=operators, ir_version=8)

    def _layer(self, hidden: str, context: str, name: str) -> str:
        sources = {"query": hidden, "key": context, "value": context}
        heads = (self._dense(source, f"{name}.attention.self.{part}") for part, source in sources.items())
        head_count = self._config["num_attention_heads"]
        attended = self._node("MultiHeadAttention", *heads, domain=_RUNTIME_OPS, num_heads=head_count)
        hidden = self._node("Add", hidden, self._dense(attended, f"{name}.attention.output.dense"))
        hidden = self._normalise(hidden, f"{name}.attention.output.LayerNorm")
        widened = self._node("Gelu", self._smoothed_dense(hidden, name), domain=_RUNTIME_OPS)
        hidden = self._node("Add", hidden, self._levelled_dense(widened, f"{name}.output.dense"))
        return self._normalise(hidden, f"{name}.output.LayerNorm")

    def _dense(self, source: str, name: str) -> str:
        return self._product(source, self._weights[f"{name}.weight"], self._bias(name))

    def _smoothed_dense(self, source: str, layer: str) -> str:
        """The normalisation makes a few channels far larger than the rest. The weights take that gain."""
        name = f"{layer}.intermediate.dense"
        gain = np.abs(self._weights[f"{layer}.attention.output.LayerNorm.weight"])
        excess = np.maximum(gain / np.median(gain), 1)
        smoothed = self._node("Mul", source, self._constant(1 / excess))
        return self._product(smoothed, self._weights[f"{name}.weight"] * excess, self._bias(name))

    def _levelled_dense(self, source: str, name: str) -> str:
        """For GELU's output. Each token is scaled alone, or one token's outlier would flatten the others."""
        peak = self._node("ReduceMax", source, axes=[-1])
        scale = self._node("Max", peak, self._constant(np.array([_GELU_DIP], np.float32)))
        product = self._product(self._node("Div", source, scale), self._weights[f"{name}.weight"])
        return self._node("Add", self._node("Mul", product, scale), self._bias(name))

    def _bias(self, name: str) -> str:
        return self._constant(self._weights[f"{name}.bias"])

    def _product(self, source: str, weights: _Array, *bias: str) -> str:
        matrix, scales = _quantise(weights, _LARGEST_WEIGHT)
        constants = map(self._constant, (matrix.T, scales, np.zeros(len(scales), np.int8)))
        return self._node("DynamicQuantizeMatMul", source, *constants, *bias, domain=_RUNTIME_OPS)

    def _normalise(self, source: str, name: str) -> str:
        gain, bias = (self._constant(self._weights[f"{name}.{part}"]) for part in ("weight", "bias"))
        return self._node("LayerNormalization", source, gain, bias, epsilon=self._config["layer_norm_eps"])

    def _node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"node{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def _constant(self, value: _Array) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.ascontiguousarray(value), name))
        return name
