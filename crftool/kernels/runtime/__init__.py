"""What kernels are written with: decorators, unchecked array access and short vectors, all plain Python."""
