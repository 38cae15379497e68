"""Games whose rules run in Python or in another library: PettingZoo, Gymnasium and OpenSpiel."""
