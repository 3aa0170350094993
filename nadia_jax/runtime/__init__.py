"""Devices, checkpoints and the files of a run."""
