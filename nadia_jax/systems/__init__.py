"""The only code that knows a paper."""
