"""Keras networks with random weights, exported as SavedModels with TensorFlow's own outputs."""
