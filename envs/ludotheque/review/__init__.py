"""Going through played games: what an agent thought, where play went wrong, and a page of it."""
