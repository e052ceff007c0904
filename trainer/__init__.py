"""Turns a survey into a model. The only package that imports TensorFlow."""
