"""Strings in, numbers and a signature out."""
