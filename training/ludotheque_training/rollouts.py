"""Checkpoints of format 1 name this module, so `MaskablePPO.load` needs it."""

from ludotheque_training.ppo.rollouts import CompactBuffer as CompactBuffer
