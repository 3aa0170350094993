"""The baselines' networks in NumPy, one word of one sentence at a time."""

import numpy as np
from scipy.special import expit, log_softmax, softmax

from nadia_jax.text.vocabulary import START


class Plain:
    """The weights under one name."""

    def __init__(self, weights, prefix=""):
        self.weights, self.prefix = weights, prefix

    def __getattr__(self, name):
        if (path := self.prefix + name) in self.weights:
            return np.asarray(self.weights[path], np.float64)
        return Plain(self.weights, f"{path}/")

    def __call__(self, x):
        return x @ self.kernel + (self.bias if f"{self.prefix}bias" in self.weights else 0)


def cell_step(cell, gates):
    write, forget, candidate, show = np.split(gates, 4)
    cell = expit(forget + 1) * cell + expit(write) * np.tanh(candidate)
    return cell, expit(show) * np.tanh(cell)


def read(lstm, inputs):
    cell = hidden = np.zeros(len(lstm.recurrent.kernel))
    states = []
    for x in inputs:
        cell, hidden = cell_step(cell, lstm.input(x) + lstm.recurrent(hidden))
        states.append(hidden)
    return np.array(states)


def embed(network, ids, beside=()):
    return [np.r_[network.words.embedding[word], beside] for word in ids]


def sentence_vector(network, ids):
    return network.output(read(network.reader, embed(network, ids))[-1])


def match(network, source, output):
    return sentence_vector(network.source, source) @ sentence_vector(network.output, output)


def surprise(network, source, output):
    states = read(network.reader, embed(network, (START, *output[:-1])))
    return [-log_softmax(network.output(h))[word] for h, word in zip(states, output, strict=True)]


def step_rewards(network, source, output):
    inputs = embed(network.source, output, sentence_vector(network.source, source))
    return expit(network.output(read(network.reader, inputs)))[:, 0] - 0.5


def encode(network, source):
    words = embed(network, source)
    forward, backward = read(network.forward, words), read(network.backward, words[::-1])
    summary = network.merge(np.r_[forward[-1], backward[-1]])
    return network.merge(np.hstack([forward, backward[::-1]])), summary


def posterior(network, source, target):
    inputs = embed(network, target, encode(network, source)[1])
    return np.split(network.moments(read(network.reader, inputs)[-1]), 2)


def log_likelihood(network, source, target, code, fed, attention=True):
    """Of `target`, under a decoder that does not copy and reads the words `fed`."""
    own = {k: v[0] for k, v in network.weights.items() if k.startswith("decoders/")}
    decoder, (states, summary) = Plain(own).decoders, encode(network, source)
    cell, hidden = np.split(np.tanh(decoder.bridge(summary)), 2)
    context, total = np.zeros_like(hidden), 0.0
    for x, word in zip(embed(network, (START, *fed[:-1]), code), target, strict=True):
        cell, hidden = cell_step(cell, decoder.input(x) + decoder.recurrent(np.r_[hidden, context]))
        energies = np.tanh(decoder.keys(states) + decoder.query(hidden)) @ decoder.energy
        context = softmax(energies) @ states * attention
        out = decoder.readout(np.r_[hidden, context, x])
        kernel = own.get("decoders/words/kernel", network.words.embedding.T)
        total += log_softmax(out @ kernel + decoder.words.bias)[word]
    return total
