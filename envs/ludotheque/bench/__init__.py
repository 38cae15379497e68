"""Our speed beside that of other libraries, on the same work."""
