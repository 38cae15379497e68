"""Pictures as data, and the artwork that games share."""
