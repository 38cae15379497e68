"""The keys under `alphazero:`, which are declared with the rest of the config."""

from ludotheque_training.run.alphazero_settings import AlphaZero as AlphaZero
