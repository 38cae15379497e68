"""The old place of `OnnxPolicy`."""

from ludotheque.networks.onnx import OnnxPolicy as OnnxPolicy
