"""The old way to read a model."""

from pathlib import Path

import onnx

from ludotheque.networks.onnx import OnnxFile


def read_model(path: Path) -> onnx.ModelProto:
    """The model at `path`."""
    return onnx.load_model_from_string(OnnxFile.read(path).model)
