"""Tables and images as numbers, and the way back."""
