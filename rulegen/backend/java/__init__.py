"""The `java` target."""
