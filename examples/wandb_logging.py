"""Log a run to Weights & Biases. It sends nothing; `wandb sync` uploads the log afterwards.

pip install wandb
python examples/wandb_logging.py [STEPS]
"""

import os
import sys

os.environ["WANDB_ERROR_REPORTING"] = "false"  # wandb reads this as it is imported

import wandb

from ludotheque_training import load_config, train

STEPS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000

config = load_config("quickstart", {"total_steps": STEPS})
# Remove `mode` to watch the run live. The other settings keep wandb from examining the machine.
settings = wandb.Settings(
    mode="offline", x_disable_stats=True, x_disable_meta=True, x_disable_machine_info=True
)
with wandb.init(project="ludotheque", config=config.model_dump(), settings=settings) as run:
    summary = train(
        config,
        f"runs/{run.id}",
        callback=lambda update: run.log(update.metrics, step=update.steps),
    )
    run.summary.update(summary.to_dict())
    run.save(summary.folder / "policy.safetensors", base_path=summary.folder)
print(summary)
