"""The tools that kernels are written with: decorators, unchecked array access and SIMD vectors."""
