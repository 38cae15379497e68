"""Games as arrays in a NumPy `.npz` file, for imitation learning and offline RL."""
