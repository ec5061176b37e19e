"""What the targets in statically typed languages share. `pipeline` lists the passes."""
