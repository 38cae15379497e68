"""Many games with agents seated at them."""
