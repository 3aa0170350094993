"""From sentences to paraphrases."""
