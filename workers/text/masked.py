"""A masked language model, as vectors: a word's logit for a blank is a dot product."""

from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from graphstore import InputError
from workers.hub import load_whole, loading_model

_AT_ONCE = 64


class MaskedModel:
    """A text with a tab stands for that blank. Any other is a word: all zero if not one token."""

    def __init__(self, name: str) -> None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
        self._model = load_whole(AutoModelForMaskedLM, name).to(device).eval()
        with loading_model(name):
            self._tokenizer = AutoTokenizer.from_pretrained(name)
        self._head = self._model.get_output_embeddings()
        if not (self._tokenizer.mask_token and isinstance(self._head, torch.nn.Linear)):
            raise InputError(f"{name}: cannot fill a blank")
        self._head.register_forward_pre_hook(self._keep_states)

    @torch.inference_mode()
    def encode(self, texts: list[str]) -> np.ndarray:
        rows = torch.zeros(len(texts), self._head.in_features + 1)
        blanks = sorted((len(text), row) for row, text in enumerate(texts) if "\t" in text)
        for start in range(0, len(blanks), _AT_ONCE):
            places = [row for _, row in blanks[start : start + _AT_ONCE]]
            rows[places, :-1], rows[places, -1] = self._blanks([texts[i] for i in places]).cpu(), 1
        for row, text in enumerate(texts):
            tokens = (
                [] if "\t" in text else self._tokenizer.encode(f" {text}", add_special_tokens=False)
            )
            if len(tokens) == 1 and tokens != [self._tokenizer.unk_token_id]:
                rows[row, :-1] = self._head.weight[tokens[0]]
                rows[row, -1] = 0 if self._head.bias is None else self._head.bias[tokens[0]]
        return rows.numpy()

    def _blanks(self, texts: list[str]) -> torch.Tensor:
        masked = [text.replace("\t", self._tokenizer.mask_token) for text in texts]
        batch = self._tokenizer(masked, padding=True, truncation=True, return_tensors="pt")
        self._model(**batch.to(self._model.device))
        columns = (batch["input_ids"] == self._tokenizer.mask_token_id).int().argmax(1)
        return self._states[torch.arange(len(texts)), columns]

    def _keep_states(self, _: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        """The head gets no places: every word's logit at each would be a third of the work."""
        (self._states,) = inputs
        return self._states[:, :0]
