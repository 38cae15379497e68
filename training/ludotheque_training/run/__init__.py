"""A run's config, folder, evaluation and loop. It knows no algorithm."""

import os

# OpenMP reads this as torch is imported. By default its threads spin while they wait for each
# other, which on a busy machine makes two of them several times slower than one.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
