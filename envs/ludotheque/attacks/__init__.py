"""`exploit`: three ways to find out how an agent, the victim, can be beaten."""
