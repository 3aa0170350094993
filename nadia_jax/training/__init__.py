"""Stages and the loop that runs them."""
