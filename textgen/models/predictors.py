"""The predictor that goes with a model."""

from textgen.models.cache import Pointer
from textgen.models.neural import Network, NeuralPredictor
from textgen.models.ngram import NgramPredictor
from textgen.models.numpy_network import NumpyNetwork, Trace
from textgen.models.predictor import Predictor
from textgen.models.repeats import Echoes
from textgen.models.saved import SavedModel


def predictor_for(
    model: SavedModel,
    *,
    attention: bool = True,
    network: Network | None = None,
    trace: Trace | None = None,
) -> Predictor:
    """`network` stands in for the NumPy one, and `trace` is filled with what that one does."""
    if model.config.arch == "ngram":
        return NgramPredictor(model)
    pointer = Pointer.of(model.weights) if attention and model.config.has_pointer else None
    echoes = Echoes(model.tokenizer, int(pointer.echo_words[0]) if pointer else 0)
    network = network or NumpyNetwork(model.config, model.weights, trace)
    return NeuralPredictor(network, pointer, echoes, trace)
