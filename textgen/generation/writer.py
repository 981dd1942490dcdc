"""What sampling, beam search and suggesting share: a model, ready to write after a prompt."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from textgen.generation.token_healing import (
    Opening,
    Start,
    open_prompt,
    read_line_start,
    split_last_word,
)
from textgen.generation.utf8 import Spelling
from textgen.models.config import Mode
from textgen.models.predictor import Floats, Predictor
from textgen.models.seq2seq import input_tokens
from textgen.tokenizer.codec import Tokenizer


@dataclass(frozen=True)
class Writer:
    predictor: Predictor
    tokenizer: Tokenizer
    spelling: Spelling
    mode: Mode

    def start(self, prompt: str, then: str = "") -> Start:
        """Openings are weighed from the start of the prompt's last word, through `then`."""
        if self.mode == "pairs":
            return self.start_converting([prompt])
        head, tail = split_last_word(self.tokenizer.as_line_start(prompt))
        streams, last = read_line_start(self.predictor, self.tokenizer, head)
        return open_prompt(streams, last, tail + then, self.tokenizer, self.spelling)

    def start_converting(self, inputs: Sequence[str]) -> Start:
        """A pairs model's start, with a stream for each input."""
        encoded = [input_tokens(self.tokenizer, text) for text in inputs]
        streams = self.predictor.start(len(inputs), encoded)
        return Start(streams, [Opening((self.tokenizer.newline,))], np.zeros(1, np.float32))

    def ban_unwritable(self, log_probs: Floats, pending: Sequence[bytes]) -> None:
        """Rule out, in place, what cannot follow each row's unfinished character."""
        if any(pending):
            log_probs += np.concatenate([self.spelling.bans(part) for part in pending])
        else:
            bans = self.spelling.opening_bans
            start = log_probs[:, : bans.shape[1]]
            start += bans
