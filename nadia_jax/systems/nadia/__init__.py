"""NADIA: BART plans a syntax tree, writes the sentence, and is calibrated toward diversity."""
