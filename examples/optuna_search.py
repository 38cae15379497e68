"""Search for PPO's learning rate and entropy bonus with Optuna, and prune the poor trials early.

pip install optuna
python examples/optuna_search.py [STEPS] [TRIALS]
"""

import sys
import tempfile

import optuna

from ludotheque_training import load_config, train

STEPS = int(sys.argv[1]) if sys.argv[1:] else 300_000
TRIALS = int(sys.argv[2]) if sys.argv[2:] else 12


def objective(trial):
    keys = {
        "total_steps": STEPS,
        "num_envs": 64,
        "ppo.batch_size": 512,
        "ppo.learning_rate": trial.suggest_float("learning_rate", 1e-5, 1e-2, log=True),
        "ppo.ent_coef": trial.suggest_float("ent_coef", 1e-4, 0.1, log=True),
        "evaluation": {"against": "heuristic", "times": 4, "games": 200, "rating": {"games": 0}},
    }

    def is_hopeless(update):
        if "eval/heuristic" not in update.metrics:  # most updates are not evaluated
            return False
        trial.report(update.metrics["eval/heuristic"], update.steps)
        return trial.should_prune()

    with tempfile.TemporaryDirectory() as folder:
        config = load_config("quickstart", keys)
        summary = train(config, folder, progress=False, callback=is_hopeless)
    if summary.stopped_early:
        raise optuna.TrialPruned
    return summary.reports["heuristic"].agents[0].score


study = optuna.create_study(
    direction="maximize",
    sampler=optuna.samplers.TPESampler(seed=0),
    pruner=optuna.pruners.MedianPruner(n_startup_trials=2),
)
study.optimize(objective, n_trials=TRIALS)
pruned = study.get_trials(states=[optuna.trial.TrialState.PRUNED])
print(f"{len(pruned)} of {TRIALS} trials were pruned.")
print(f"The best scored {study.best_value:.3f} against heuristic, with {study.best_params}.")
