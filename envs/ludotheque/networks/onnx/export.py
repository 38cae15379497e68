"""The old place of `export_policy`."""

from ludotheque.networks.onnx import export_policy as export_policy
