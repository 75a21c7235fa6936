"""Any phrase as the mean of a transformer's token vectors."""

import os
import tempfile
import threading
from collections import OrderedDict
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from doxa.errors import LimitError

# The length at which the model's authors cut their texts.
_MOST_TOKENS = 256
_BATCH_TOKENS = 1024
# About two minutes of one core.
MOST_TOKENS_IN_ALL = 500_000
_REMEMBERED = 10_000

Tokens = tuple[int, ...]


def prepare_model(source: bytes) -> dict[str, NDArray]:
    """An ONNX file as an optimised graph and its weights, which open without being copied."""
    runtime = _runtime()
    options = runtime.SessionOptions()
    # The highest level whose graph suits every processor.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.add_session_config_entry(
        "session.optimized_model_external_initializers_file_name", "weights"
    )
    with tempfile.TemporaryDirectory() as folder:
        options.optimized_model_filepath = str(Path(folder, "model"))
        runtime.InferenceSession(source, options, ["CPUExecutionProvider"])
        return {part: np.fromfile(Path(folder, part), np.uint8) for part in ("model", "weights")}


class Encoder:
    """`arrays` has the bytes of `tokenizer`, `model` and `weights`."""

    def __init__(self, arrays: Mapping[str, NDArray]) -> None:
        import tokenizers

        runtime = _runtime()
        options = runtime.SessionOptions()
        # Idle threads would otherwise spin, and take the cores from the analysis that follows.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        # The session reads these in place, so they must last as long as it does.
        self._weights = weights = arrays["weights"]
        options.add_session_config_entry(
            "session.use_external_initializer_file_buffers_directly", "1"
        )
        options.add_external_initializers_from_files_in_memory(
            ["weights"], [weights], [len(weights)]
        )
        model = arrays["model"].tobytes()
        self._model = runtime.InferenceSession(model, options, ["CPUExecutionProvider"])
        described = arrays["tokenizer"].tobytes().decode()
        self._tokenizer = tokenizers.Tokenizer.from_str(described).compile()
        self._unknown = self._tokenizer.token_to_id("[UNK]")
        self.dimensions: int = self._model.get_outputs()[0].shape[-1]
        # A study's items come again in each fit, prediction and rerun. They stay in memory only.
        self._recent: OrderedDict[Tokens, NDArray] = OrderedDict()
        self._lock = threading.Lock()

    def encode(self, texts: Sequence[str]) -> tuple[NDArray, list[str]]:
        """Unit vectors, and for each text whether it was read in full, in part or not at all."""
        readable = [text.encode(errors="replace").decode() for text in texts]
        encodings = self._tokenizer.encode_batch(
            readable, padding=None, truncation=None, encode_special_tokens=True
        )
        tokens = [tuple(encoding.ids) for encoding in encodings]
        methods = [self._coverage(ids) for ids in tokens]
        read = {
            row: ids[:-1][: _MOST_TOKENS - 1] + ids[-1:]
            for row, ids in enumerate(tokens)
            if methods[row] != "missing"
        }
        if sum(map(len, read.values())) > MOST_TOKENS_IN_ALL:
            raise LimitError(
                f"This space encodes at most {MOST_TOKENS_IN_ALL:,} word pieces at once. "
                "Give fewer or shorter texts, or use a space of word vectors."
            )
        found = self._vectors_of(set(read.values()))
        vectors = np.full((len(texts), self.dimensions), np.nan, np.float32)
        for row, ids in read.items():
            vectors[row] = found[ids]
        return vectors, methods

    def _coverage(self, ids: Tokens) -> str:
        # The first and last tokens mark the text's ends.
        unknown = ids.count(self._unknown)
        if unknown == len(ids) - 2:
            return "missing"
        return "partial" if unknown or len(ids) > _MOST_TOKENS else "exact"

    def _vectors_of(self, texts: Collection[Tokens]) -> dict[Tokens, NDArray]:
        """Only texts of equal length share a batch, so none is padded, and none affects another."""
        with self._lock:
            found = {ids: self._recent[ids] for ids in texts if ids in self._recent}
        for length, group in groupby(sorted(set(texts) - found.keys(), key=len), len):
            alike, size = list(group), _BATCH_TOKENS // length
            for batch in (alike[at : at + size] for at in range(0, len(alike), size)):
                found.update(zip(batch, self._run(np.array(batch, np.int64)), strict=True))
        with self._lock:
            self._recent.update(found)
            while len(self._recent) > _REMEMBERED:
                self._recent.popitem(last=False)
        return found

    def _run(self, ids: NDArray) -> NDArray:
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        means = self._model.run(None, inputs)[0].mean(axis=1)
        return means / np.linalg.norm(means, axis=1, keepdims=True)


def _runtime() -> Any:
    # Without this, onnxruntime stores a device identifier and reports its use to Microsoft.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime
