"""The passes from the program IR to the static IR."""
