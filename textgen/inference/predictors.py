"""The predictor that goes with a model."""

from textgen.inference.echoes import Echoes
from textgen.inference.neural import Network, NeuralPredictor
from textgen.inference.ngram import NgramPredictor
from textgen.inference.numpy_network import NumpyNetwork, Trace
from textgen.inference.pointer import Pointer
from textgen.inference.predictor import Predictor
from textgen.model.saved import SavedModel


def predictor_for(
    model: SavedModel,
    *,
    attention: bool = True,
    network: Network | None = None,
    trace: Trace | None = None,
) -> Predictor:
    """`network` stands in for the NumPy one, and `trace` is filled with what that one does."""
    if model.settings.arch == "ngram":
        return NgramPredictor(model)
    pointer = Pointer.of(model.weights) if attention and model.settings.has_pointer else None
    echoes = Echoes(model.tokenizer, int(pointer.echo_words[0]) if pointer else 0)
    network = network or NumpyNetwork(model.settings, model.weights, trace)
    return NeuralPredictor(network, pointer, echoes, trace)
