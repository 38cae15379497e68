"""The checks of `ludotheque check`. The command is their only public interface."""
