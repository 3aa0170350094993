"""Scores for any system's outputs."""
