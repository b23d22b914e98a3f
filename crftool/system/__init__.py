"""What the machine offers: CPUs, memory, threads, safe writing, shared and temporary files."""
