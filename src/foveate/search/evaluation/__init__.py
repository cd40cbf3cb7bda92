"""Predictions, or models, against people."""
