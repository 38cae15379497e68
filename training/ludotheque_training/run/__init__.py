"""A run's config, folder, evaluation and loop. It knows no algorithm."""
