"""Our side of each comparison. Each function runs in a process of its own."""
