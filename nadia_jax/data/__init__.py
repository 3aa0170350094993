"""From users' files to batches."""
