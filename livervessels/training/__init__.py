"""Preparing data, training networks and evaluating them."""
