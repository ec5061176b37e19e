"""Code generation: the program IR with its lowering and passes, and a package for each target."""
