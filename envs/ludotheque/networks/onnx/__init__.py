"""Policies as ONNX models, in both directions. This needs the `onnx` extra.

A model takes `observation` (float32) and `action_mask` (bool), with a row for each position. It
gives `logits`, with those of illegal actions masked, and `value`.
"""

import os

# onnxruntime reads this as it is imported, and otherwise reports its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

OBSERVATION, ACTION_MASK, LOGITS, VALUE = "observation", "action_mask", "logits", "value"
SEAT_VALUES = "seat_values"  # a third output, of a network that values every seat
BATCH = "batch"  # the name of the free first axis
MASKED_LOGIT = -1e9  # finite, so that a softmax over an empty mask gives no NaN
