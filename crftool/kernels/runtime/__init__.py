"""What kernels are written with: the compiler and its cache, unchecked array access, short vectors."""
