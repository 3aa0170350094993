"""Human rating, as the two papers did it: blind sheets out, and their ratings back."""
