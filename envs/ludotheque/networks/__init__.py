"""Trained policies: their files, and inference in NumPy, compiled code, torch and ONNX."""
