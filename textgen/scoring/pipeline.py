"""An optimisation: scoring one long text on several cores.

A layer must read a text in order, so one text cannot be a batch. But a layer does not need the one
above it. So the text goes through in parts, and each layer and the head work on a different part.
"""

from functools import partial

import numpy as np

from textgen.models.cache import MAX_QUERIES
from textgen.models.numpy_network import NetworkStreams
from textgen.models.predictor import Floats, Streams, score_in_parts
from textgen.models.state import State
from textgen.parallel import map_through_stages
from textgen.tokenizer.codec import Tokens

_MIN_PARTS = 6  # with fewer, the stages mostly wait for each other

type _Part = tuple[Tokens, Floats]  # (1, time + 1), and what the last stage made of them


def score_tokens(streams: Streams, tokens: Tokens) -> Floats:
    """What `score_in_parts` gives, but sooner if there is one long row."""
    starts = range(0, tokens.shape[1] - 1, MAX_QUERIES)
    is_long = len(tokens) == 1 and len(starts) >= _MIN_PARTS
    if not (is_long and isinstance(streams, NetworkStreams) and streams.network.workers > 1):
        return score_in_parts(streams, tokens)
    network = streams.network
    streams.state = state = State(streams.state.layers.copy())  # a snapshot may share the old list

    def embed(start: int) -> _Part:
        read = tokens[:, start : start + MAX_QUERIES + 1]
        return read, network.embed(read[:, :-1].T, streams.voice)

    def run_layer(depth: int, part: _Part) -> _Part:
        read, x = part
        x, state.layers[depth] = network.run_layer(depth, x, state)
        return read, x

    def finish(part: _Part) -> Floats:
        read, x = part
        features = network.add_voice(x, streams.voice)
        return streams.score_features(features, read[:, :-1], read[:, 1:])

    layers = [partial(run_layer, depth) for depth in range(network.config.layers)]
    return np.hstack(map_through_stages([embed, *layers, finish], starts, network.workers))
