"""The policy file, and inference in NumPy and in compiled code."""
