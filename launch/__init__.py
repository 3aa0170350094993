"""The commands. Each file is a script, and `nadia NAME` runs it too."""
