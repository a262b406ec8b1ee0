"""Serving a model that passed, over the Open Inference Protocol, behind a guard."""
