"""Any phrase as the mean of a transformer's token vectors."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from doxa.errors import LimitError

# The length at which the model's authors cut their texts.
_MOST_TOKENS = 256
_BATCH_TOKENS = 1024
# About two minutes of one core.
MOST_TOKENS_IN_ALL = 500_000


class Encoder:
    def __init__(self, model: bytes, tokenizer: bytes) -> None:
        import onnxruntime
        import tokenizers

        options = onnxruntime.SessionOptions()
        # Idle threads would otherwise spin, and take the cores from the analysis that follows.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._model = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        self._tokenizer = tokenizers.Tokenizer.from_str(tokenizer.decode()).compile()
        self._unknown = self._tokenizer.token_to_id("[UNK]")
        self.dimensions: int = self._model.get_outputs()[0].shape[-1]

    def encode(self, texts: Sequence[str]) -> tuple[NDArray, list[str]]:
        """Unit vectors, and for each text whether it was read in full, in part or not at all.

        Only texts of equal length share a batch, so none is padded, and none affects another.
        """
        vectors = np.full((len(texts), self.dimensions), np.nan, np.float32)
        readable = [text.encode(errors="replace").decode() for text in texts]
        encodings = self._tokenizer.encode_batch(
            readable, padding=None, truncation=None, encode_special_tokens=True
        )
        tokens = [list(encoding.ids) for encoding in encodings]
        methods = [self._coverage(ids) for ids in tokens]
        by_length = defaultdict(list)
        for index, ids in enumerate(tokens):
            if methods[index] != "missing":
                tokens[index] = ids[:-1][: _MOST_TOKENS - 1] + ids[-1:]
                by_length[len(tokens[index])].append(index)
        if sum(length * len(of) for length, of in by_length.items()) > MOST_TOKENS_IN_ALL:
            raise LimitError(
                f"This space encodes at most {MOST_TOKENS_IN_ALL:,} word pieces at once. "
                "Give fewer or shorter texts, or use a space of word vectors."
            )
        for length, indexes in by_length.items():
            size = _BATCH_TOKENS // length
            for batch in (indexes[at : at + size] for at in range(0, len(indexes), size)):
                vectors[batch] = self._run(np.array([tokens[index] for index in batch], np.int64))
        return vectors, methods

    def _coverage(self, ids: list[int]) -> str:
        # The first and last tokens mark the text's ends.
        unknown = sum(token == self._unknown for token in ids)
        if unknown == len(ids) - 2:
            return "missing"
        return "partial" if unknown or len(ids) > _MOST_TOKENS else "exact"

    def _run(self, ids: NDArray) -> NDArray:
        inputs = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        means = self._model.run(None, inputs)[0].mean(axis=1)
        return means / np.linalg.norm(means, axis=1, keepdims=True)
